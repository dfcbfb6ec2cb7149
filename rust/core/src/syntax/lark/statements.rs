//! Reads definitions and directives, each of which begins a line.

use super::parser::Parser;
use super::tree::{Definition, Ending, Grammar, Mode, Name, Node, Shape};
use super::{common, embedded, literals};
use crate::error::{Kind, Result};
use crate::syntax::suggestion;

impl<'a> Parser<'a> {
    /// Reads up to the end of the source, or the `}` of a `%lark` block.
    pub fn statements(&mut self) -> Result<Grammar<'a>> {
        let mut grammar = Grammar { at: self.scanner.at, ..Grammar::default() };
        loop {
            literals::skip_lines(&mut self.scanner);
            match self.scanner.peek() {
                None | Some('}') => return Ok(grammar),
                Some('%') => self.directive(&mut grammar)?,
                Some(_) => grammar.definitions.push(self.definition(Mode::Define)?),
            }
            self.next_place();
            if !matches!(self.scanner.peek(), None | Some('\n' | '\r' | '}')) {
                return Err(self.unexpected("the end of the line"));
            }
        }
    }

    fn directive(&mut self, grammar: &mut Grammar<'a>) -> Result<()> {
        let at = self.scanner.at;
        self.scanner.eat("%");
        match literals::word(&mut self.scanner) {
            "import" => grammar.definitions.extend(self.imports()?),
            "extend" => grammar.definitions.push(self.definition(Mode::Extend)?),
            "override" => grammar.definitions.push(self.definition(Mode::Override)?),
            "ignore" => match self.choice()? {
                Node { shape: Shape::Sequence(items), .. } if items.is_empty() => {
                    return Err(self.unexpected("a terminal to ignore"));
                }
                ignored => grammar.ignored.push(ignored),
            },
            "llguidance" => {
                let options = literals::json(&mut self.scanner, "llguidance")?;
                embedded::check_options(options)
                    .map_err(|fault| self.scanner.placed(at, *fault))?;
            }
            "declare" => {
                let message = "%declare is not supported: such a terminal has no text";
                return Err(self.unsupported(at, message, Some("define it, or pass it in rules=")));
            }
            other => return Err(self.unsupported_directive(at, other)),
        }
        Ok(())
    }

    fn definition(&mut self, mode: Mode<'a>) -> Result<Definition<'a>> {
        // These marks, and priorities, shape a parse tree and change no text.
        while self.eat("?") || self.eat("!") {}
        let name = self.name()?;
        let mut ending = None;
        if self.eat("[") {
            let mut endings = self.listed("]", Self::attribute)?.into_iter().flatten();
            ending = endings.next();
            for other in endings {
                ending = match (ending, other) {
                    (Some(Ending::Lazy), marked) | (Some(marked), Ending::Lazy) => Some(marked),
                    _ => {
                        return Err(self
                            .scanner
                            .error(name.at, "give one stop= or suffix=, not two"));
                    }
                };
            }
        }
        let parameters = if self.eat("{") { self.listed("}", Self::name)? } else { Vec::new() };
        if name.is_terminal() && (ending.is_some() || !parameters.is_empty()) {
            let message = format!("{name} can't be lazy or a template: only a rule can");
            return Err(self.unsupported(name.at, message, None));
        }
        if self.eat(".") {
            let _ = self.eat("-") || self.eat("+");
            if self.scanner.take_while(|c| c.is_ascii_digit()).is_empty() {
                return Err(self.unexpected("a priority"));
            }
        }
        self.next_place();
        if self.scanner.rest().starts_with("::") || !self.eat(":") {
            return Err(self.unexpected(": after the name"));
        }
        Ok(Definition { name, mode, parameters, ending, body: self.choice()? })
    }

    /// One entry of `rule[...]`, and the ending that it asks for, if any.
    fn attribute(&mut self) -> Result<Option<Ending<'a>>> {
        let at = self.next_place();
        match literals::word(&mut self.scanner) {
            "" => Err(self.unexpected("an attribute")),
            "lazy" => Ok(Some(Ending::Lazy)),
            "suffix" => self.marker("suffix").map(Ending::Suffix).map(Some),
            "stop" => self.marker("stop").map(Ending::Stop).map(Some),
            "capture" | "stop_capture" => {
                if self.eat("=") {
                    self.next_place();
                    literals::string(&mut self.scanner)?;
                }
                Ok(None)
            }
            "max_tokens" => {
                let message = "max_tokens= is not supported: a constraint knows no tokenizer";
                Err(self.unsupported(at, message, Some("bound the characters, as in /.{0,80}/")))
            }
            other => Err(self.unsupported(
                at,
                format_args!("the attribute `{other}` is not supported"),
                None,
            )),
        }
    }

    fn marker(&mut self, attribute: &str) -> Result<Node<'a>> {
        self.expect("=")?;
        let marker = self.value()?;
        if matches!(&marker.shape, Shape::Text { text, .. } if text.is_empty()) {
            let message = format!("an empty {attribute}= is not supported");
            return Err(self.unsupported(marker.at, message, Some("leave the attribute out")));
        }
        Ok(marker)
    }

    /// `common.NAME`, `common.NAME -> OTHER` or `common (NAME, NAME)`.
    fn imports(&mut self) -> Result<Vec<Definition<'a>>> {
        let at = self.next_place();
        let path = self.scanner.take_while(|c| c.is_alphanumeric() || matches!(c, '_' | '.'));
        if path.is_empty() {
            return Err(self.unexpected("a terminal of `common`"));
        }
        if path.split('.').next() != Some("common") {
            let message = format!("`{path}` can't be imported: only the terminals of `common` can");
            return Err(self.unsupported(at, message, Some("define it, or pass it in rules=")));
        }
        self.scanner.at = at + "common".len();
        if self.eat("(") {
            let names = self.listed(")", Self::name)?;
            return names.into_iter().map(|name| self.imported(name, name)).collect();
        }
        self.expect(".")?;
        let original = self.name()?;
        let name = if self.eat("->") { self.name()? } else { original };
        Ok(vec![self.imported(original, name)?])
    }

    fn imported(&self, original: Name<'a>, name: Name<'a>) -> Result<Definition<'a>> {
        let Some(&(_, pattern)) = common::TERMINALS.iter().find(|known| known.0 == original.text)
        else {
            let hint = suggestion(original.text, common::TERMINALS.iter().map(|known| known.0));
            let fault = Kind::Syntax.fault(format_args!("`common` has no `{}`", original.text));
            return Err(self.scanner.placed(original.at, fault.advising(hint)));
        };
        if !name.is_terminal() {
            return Err(self.scanner.error(name.at, "a terminal's name must be in upper case"));
        }
        let body = Node { at: name.at, shape: Shape::Pattern { pattern, flags: "" } };
        let mode = Mode::Import(original.text);
        Ok(Definition { name, mode, parameters: Vec::new(), ending: None, body })
    }
}
