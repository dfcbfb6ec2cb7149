//! Replays the inputs in the folders beside this file: the fuzzers' seeds, and what they found.

mod checks;

fn replay(target: &str, check: fn(&[u8])) {
    let folder = format!("{}/tests/fuzzed/{target}", env!("CARGO_MANIFEST_DIR"));
    let paths: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        println!("{}", path.display());
        check(&std::fs::read(path).unwrap());
    }
}

#[test]
fn kept_inputs_pass_their_checks() {
    replay("gbnf", checks::gbnf);
    replay("lark", checks::lark);
    replay("tag", checks::tag);
    replay("regex", checks::regex);
    replay("schema", checks::schema);
    replay("matcher", checks::matcher);
}
