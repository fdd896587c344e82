//! `include_dir!` does not tell Cargo what it read, so a changed or new saved query would not be built in.

fn main() {
    println!("cargo::rerun-if-changed=queries");
}
