//! The Avro codec on the native host. `tests/peers/test_avro.py` runs it in the sandbox.

mod files;
mod properties;
mod reading;
#[path = "../../../testkit/mod.rs"]
mod testkit;
mod writing;
