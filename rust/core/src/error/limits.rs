//! Bounds on size and work. `docs/reference/limits.md` lists them for users.

/// Bytes in a grammar, a pattern, a schema, or a list of words or phrases.
pub const SOURCE_BYTES: usize = 16 << 20;
/// Bytes in the source of a quotation.
pub const QUOTE_BYTES: usize = 2 << 20;
/// Bytes in the strings that end one stretch of free text: markers, triggers and exclusions.
pub const MARKER_BYTES: usize = 1 << 16;
/// How deeply the formats of a structural tag may nest.
pub const TAG_DEPTH: usize = 100;
/// Steps to write out a structural tag, with its schemas, patterns and grammars.
pub const TAG_WORK: usize = 20_000_000;
/// The largest count in a repeat.
pub const REPEAT_COUNT: u32 = 1_000_000_000;
/// The largest count of words or sentences in prose.
pub const PROSE_COUNT: u32 = 10_000;
/// How deeply the groups, repeats, sequences and choices of a pattern may nest.
pub const PATTERN_DEPTH: u32 = 250;
/// Named classes such as `\w` in a pattern. One can hold hundreds of ranges.
pub const PATTERN_CLASSES: usize = 10_000;
/// Steps to resolve a pattern's word boundaries and inner anchors.
pub const ASSERTION_WORK: usize = 1_000_000;
/// How deeply the groups, operators, template arguments and `%lark` blocks of Lark may nest.
pub const LARK_DEPTH: usize = 100;
/// Steps to write out a Lark grammar, with its templates, patterns and schemas.
pub const LARK_WORK: usize = 10_000_000;
/// How deeply the JSON text of a schema may nest. References may chain without limit.
pub const SCHEMA_DEPTH: usize = 4096;
/// Steps to combine the keywords of a schema, beyond a few for each value in it.
pub const SCHEMA_WORK: usize = 5_000_000;
/// Alternatives that the logical keywords of one schema may multiply into.
pub const SCHEMA_ALTERNATIVES: usize = 4096;
/// Digits of a number in a schema, written without an exponent. Every float fits.
pub const NUMBER_DIGITS: usize = 400;
/// Remainders that `multipleOf` must tell apart, counted for each decimal place.
pub const MULTIPLE_STATES: usize = 20_000;
/// Values that the items under `uniqueItems` may be drawn from.
pub const UNIQUE_VALUES: usize = 256;
/// How deeply intersections and exclusions may nest inside one another.
pub const PRODUCT_DEPTH: u8 = 32;
/// Operands that each ask for some text, in an intersection that a matcher runs as one automaton.
pub const DEMANDS_IN_PRODUCT: usize = 128;
/// Token ids in a terminal that stands inside an intersection.
pub const TOKENS_IN_PRODUCT: usize = 256;
/// Automaton operations for one mask, one token or one character.
pub const WORK_PER_STEP: usize = 10_000_000;
/// Bytes in a text that we write ourselves: a sample, or a completion for a budget.
pub const WRITTEN_BYTES: usize = 1 << 20;
/// Bytes that `forced_bytes` reports at once.
pub const FORCED_BYTES: usize = 1 << 16;
/// Ids in a vocabulary.
pub const VOCABULARY_SIZE: usize = 1 << 24;
/// Bytes in one token.
pub const TOKEN_BYTES: usize = 1 << 16;
/// The default budget for the caches of one vocabulary, with all of its constraints.
pub const CACHE_BYTES: usize = 256 << 20;
