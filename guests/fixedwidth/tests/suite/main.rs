//! The fixedwidth codec on the native host. `tests/peers/test_fixedwidth.py` runs it in the sandbox.

mod layouts;
mod properties;
mod records;
#[path = "../../../testkit/mod.rs"]
mod testkit;
mod values;
mod writing;

use fixedwidth::FixedWidth;
use fletch_sdk::native::{Host, Value};

fn host(layout: &str) -> Host {
    Host::new().option("layout", layout)
}

#[track_caller]
fn rows(host: &Host, file: impl AsRef<[u8]>) -> Vec<Vec<Value>> {
    host.decode::<FixedWidth>(file.as_ref()).unwrap().rows
}

#[track_caller]
fn refuses(host: &Host, file: impl AsRef<[u8]>, part: &str) {
    let error = host.decode::<FixedWidth>(file.as_ref()).unwrap_err();
    assert!(error.to_string().contains(part), "{error}");
}

fn text(text: &str) -> Value {
    Value::Text(text.into())
}
