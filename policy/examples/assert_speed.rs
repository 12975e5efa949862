//! Measures `assert` on the files of a project, beside the cost of writing them.
//!
//! `cargo run --release -p fusejail-policy --example assert_speed`

use std::fs;
use std::time::Instant;

use fusejail_policy::{AccessControl, Request};

const FILES: u32 = 5_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let folder = home.path().join("code/app/src/components");
    fs::create_dir_all(&folder)?;
    let control = AccessControl::builder().home(home.path()).project("~/code/app").build()?;
    let paths: Vec<_> = (0..FILES).map(|number| folder.join(format!("file-{number}.js"))).collect();
    let content = "export const value = 1;\n".repeat(85);

    let time = |what: &str, step: &dyn Fn(&std::path::Path) -> bool| {
        let mut times = Vec::new();
        for path in &paths {
            let start = Instant::now();
            assert!(step(path));
            times.push(start.elapsed());
        }
        times.sort();
        println!("{what:<34}{:>8.1?} (median)", times[times.len() / 2]);
    };
    time("assert a write, first time", &|path| control.assert(&Request::write(path)).is_ok());
    time("assert a write, again", &|path| control.assert(&Request::write(path)).is_ok());
    time("write 2 KiB with std::fs", &|path| fs::write(path, &content).is_ok());
    time("assert a read, scanning the file", &|path| control.assert(&Request::read(path)).is_ok());
    Ok(control.close()?)
}
