"""The public constraints. Each checks its arguments and hands them to a front end in Rust."""
