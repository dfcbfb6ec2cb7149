//! The standard values of `format`, as patterns. Each is built when first used.

use std::sync::{Arc, OnceLock};

use super::pattern::Pattern;
use super::{Options, Outcome, Refusal};
use crate::expr::{CharSet, ExprId, Exprs};
use crate::syntax::regex;

struct Format {
    name: &'static str,
    source: fn() -> String,
    /// Whether the pattern leaves out a large part of the format, so that it can't be negated.
    is_partial: bool,
}

const fn whole(name: &'static str, source: fn() -> String) -> Format {
    Format { name, source, is_partial: false }
}

const FORMATS: [Format; 18] = [
    whole("date", date),
    whole("time", time),
    whole("date-time", || format!("{}[Tt]{}", date(), time())),
    whole("duration", duration),
    whole("email", email),
    whole("hostname", || hostname("([A-Za-z0-9-]{0,61}[A-Za-z0-9])?")),
    Format { name: "idn-email", source: email, is_partial: true },
    Format { name: "idn-hostname", source: || hostname("(-?[A-Za-z0-9]){0,31}"), is_partial: true },
    whole("ipv4", ipv4),
    whole("ipv6", ipv6),
    whole("uri", || uri("", false)),
    whole("uri-reference", || uri("", true)),
    whole("iri", || uri(UCS, false)),
    whole("iri-reference", || uri(UCS, true)),
    whole("uri-template", uri_template),
    whole("uuid", || format!("{HEX}{{8}}-{HEX}{{4}}-{HEX}{{4}}-{HEX}{{4}}-{HEX}{{12}}")),
    whole("json-pointer", || POINTER.into()),
    whole("relative-json-pointer", || format!("(0|[1-9][0-9]*)(#|{POINTER})")),
];

const HEX: &str = "[0-9A-Fa-f]";
const POINTER: &str = "(/([^/~]|~[01])*)*";
/// The characters that an IRI has and a URI lacks, in the first three planes.
const UCS: &str = r"\xA0-\uD7FF\uF900-\uFDCF\uFDF0-\uFFEF\x{10000}-\x{1FFFD}\x{20000}-\x{2FFFD}";
const HOSTNAME_LENGTH: u32 = 253;

/// The strings of the format `name`, or `None` if it is a mere annotation.
pub(super) fn named(name: &str, options: &Options) -> Outcome<Option<Arc<Pattern>>> {
    match options.formats.iter().find(|format| format.0 == name) {
        Some((_, constraint)) => Pattern::of_constraint(constraint).map(Some),
        None if name == "regex" => {
            Err(Refusal::new(r#"is "regex", which can't be enforced unless `formats` defines it"#))
        }
        // Even a format without a meaning exempts a string from the constraint on free ones.
        None => Ok(standard(name).or_else(|| options.strings.map(|_| Pattern::lacking(&[])))),
    }
}

fn standard(name: &str) -> Option<Arc<Pattern>> {
    static BUILT: [OnceLock<Arc<Pattern>>; FORMATS.len()] =
        [const { OnceLock::new() }; FORMATS.len()];
    let index = FORMATS.iter().position(|format| format.name == name)?;
    Some(BUILT[index].get_or_init(|| Arc::new(build(&FORMATS[index]))).clone())
}

fn build(format: &Format) -> Pattern {
    let mut exprs = Exprs::default();
    let hir = regex::parse(&(format.source)()).ok();
    let root = hir.and_then(|hir| regex::texts(&mut exprs, &hir, ExprId::EMPTY).ok());
    let mut root = root.expect("the standard formats are valid patterns");
    if format.name.ends_with("hostname") {
        let ascii = exprs.class(CharSet::range('-', 'z'));
        let short = exprs.repeat(ascii, 1, Some(HOSTNAME_LENGTH));
        root = exprs.and([root, short]);
    }
    let mut pattern = Pattern::new(exprs, root);
    pattern.is_partial = format.is_partial;
    pattern
}

fn date() -> String {
    let year = "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])";
    let fourth = "(0[48]|[2468][048]|[13579][26])";
    let day = "((0[13578]|1[02])-(0[1-9]|[12][0-9]|3[01])|(0[469]|11)-(0[1-9]|[12][0-9]|30)|02-(0[1-9]|1[0-9]|2[0-8]))";
    format!("({year}-{day}|([0-9][0-9]{fourth}|{fourth}00)-02-29)")
}

fn time() -> String {
    let minute = "([01][0-9]|2[0-3]):[0-5][0-9]";
    format!(r"{minute}:[0-5][0-9](\.[0-9]+)?([Zz]|[+-]{minute})")
}

fn duration() -> String {
    let units = |a, b, c| format!("[0-9]+({a}([0-9]+{b}([0-9]+{c})?)?|{b}([0-9]+{c})?|{c})");
    let (date, time) = (units('Y', 'M', 'D'), units('H', 'M', 'S'));
    format!("P({date}(T{time})?|T{time}|[0-9]+W)")
}

fn email() -> String {
    let atom = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+";
    let label = "[A-Za-z0-9]+(-+[A-Za-z0-9]+)*";
    format!(r"{atom}(\.{atom})*@{label}(\.{label})*")
}

fn hostname(rest_of_label: &str) -> String {
    let label = format!("[A-Za-z0-9]{rest_of_label}");
    format!(r"{label}(\.{label})*")
}

fn ipv4() -> String {
    let octet = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])";
    format!(r"{octet}(\.{octet}){{3}}")
}

/// RFC 3986, section 3.2.2.
fn ipv6() -> String {
    let group = format!("{HEX}{{1,4}}");
    let last_two = format!("({group}:{group}|{})", ipv4());
    let mut forms = vec![format!("({group}:){{6}}{last_two}")];
    for before in 0..=7 {
        let head = if before == 0 {
            String::new()
        } else {
            format!("(({group}:){{0,{}}}{group})?", before - 1)
        };
        forms.push(match before {
            7 => format!("{head}::"),
            6 => format!("{head}::{group}"),
            _ => format!("{head}::({group}:){{{}}}{last_two}", 5 - before),
        });
    }
    format!("({})", forms.join("|"))
}

/// RFC 3986, or RFC 3987 with `more` characters.
fn uri(more: &str, may_be_relative: bool) -> String {
    let unit = |also: &str| format!(r"([A-Za-z0-9._~!$&'()*+,;={also}{more}-]|%{HEX}{HEX})");
    let (name, user, segment, path, query) =
        (unit(""), unit(":"), unit(":@"), unit(":@/"), unit(":@/?"));
    let future = format!(r"v{HEX}+\.[A-Za-z0-9._~!$&'()*+,;=:-]+");
    let authority = format!(r"({user}*@)?(\[({}|{future})\]|{name}*)(:[0-9]*)?", ipv6());
    let rooted = format!("//{authority}(/{path}*)?|/({segment}{path}*)?");
    let mut start = format!("[A-Za-z][A-Za-z0-9+.-]*:({rooted}|{segment}{path}*)?");
    if may_be_relative {
        start = format!("({start}|{rooted}|{}+(/{path}*)?)?", unit("@"));
    }
    format!(r"{start}(\?{query}*)?(#{query}*)?")
}

/// RFC 6570, without the operators that it reserves.
fn uri_template() -> String {
    let letter = "[A-Za-z0-9_]";
    let variable = format!(r"{letter}(\.?{letter})*(:[1-9][0-9]{{0,2}}|\*)?");
    format!(r"([!#$&(-;=?-\[\]_a-z~{UCS}]|%{HEX}{HEX}|\{{[+#./;?&]?{variable}(,{variable})*\}})*")
}
