//! Times the decoder as native code on one thread, to compare with the sandbox:
//!
//!     cargo run --release -p avro --example native -- FILE.avro [OUT.arrows]

use fletch_sdk::native::Host;
use std::{env, error::Error, fs::File, io, time::Instant};

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = env::args_os().skip(1);
    let source = File::open(paths.next().ok_or("usage: native FILE.avro [OUT.arrows]")?)?;
    let destination = paths.next().map(File::create).transpose()?;
    let start = Instant::now();
    match destination {
        Some(file) => Host::new().decode_file::<avro::Avro>(source, file)?,
        None => Host::new().decode_file::<avro::Avro>(source, io::sink())?,
    }
    println!("{} ms", start.elapsed().as_millis());
    Ok(())
}
