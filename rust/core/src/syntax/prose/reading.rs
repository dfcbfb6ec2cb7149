//! The rules of prose, as a machine that reads one character at a time.

use super::signs::Sign;

/// How much of `Mr`, `Mrs`, `Ms`, `Dr` or `St` a word is so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Title {
    No,
    Begun(char),
    Mr,
    Whole,
}

/// What the last character was.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum After {
    Nothing,
    /// The first space, or an opening sign before a sentence's first word.
    Lead {
        is_first: bool,
    },
    Letter(Title),
    Digit,
    Ideograph,
    /// An apostrophe or a hyphen, which a letter would make part of the word.
    Joiner,
    /// `,` or `:` after a digit, and then `.`.
    DigitPause,
    DigitStop,
    TitleStop,
    Pause,
    WidePause,
    Closing,
    Opening,
    Symbol,
    Space,
    /// Part of a sentence's end. `dots` counts the last full stops, up to an ellipsis.
    Stop {
        dots: u8,
        is_wide: bool,
    },
    /// A closing sign after that. Here and next, `may_go_on` lets a lower-case word undo the end.
    ClosedStop {
        may_go_on: bool,
        is_wide: bool,
    },
    SpaceAfterStop {
        may_go_on: bool,
    },
    LineFeeds(u8),
}

const ELLIPSIS: u8 = 3;

/// What a character begins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Begins {
    Nothing,
    Word,
    FirstSentence,
    Sentence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Reading {
    after: After,
    in_quote: bool,
    in_bracket: bool,
}

/// What a sign does, once it is known which quote is due.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Part {
    Opens,
    Closes { is_quote: bool },
    Is(Sign),
}

impl Reading {
    pub const START: Reading =
        Reading { after: After::Nothing, in_quote: false, in_bracket: false };

    pub fn is_whole(self) -> bool {
        use After::*;
        let has_ended =
            matches!(self.after, DigitStop | Stop { .. } | ClosedStop { .. } | LineFeeds(_));
        has_ended && !self.in_quote && !self.in_bracket
    }

    pub fn then(mut self, sign: Sign) -> Option<(Reading, Begins)> {
        let turn = |is_open: &mut bool, opens: bool, is_quote| {
            let part = if opens { Part::Opens } else { Part::Closes { is_quote } };
            (std::mem::replace(is_open, opens) != opens).then_some(part)
        };
        let is_quote_due = !self.in_quote;
        let part = match sign {
            Sign::Quote => turn(&mut self.in_quote, is_quote_due, true)?,
            Sign::OpeningQuote | Sign::ClosingQuote => {
                turn(&mut self.in_quote, sign == Sign::OpeningQuote, true)?
            }
            Sign::OpeningBracket | Sign::ClosingBracket => {
                turn(&mut self.in_bracket, sign == Sign::OpeningBracket, false)?
            }
            Sign::OtherOpening => Part::Opens,
            Sign::OtherClosing => Part::Closes { is_quote: false },
            Sign::LineFeed if self.in_quote || self.in_bracket => return None,
            _ => Part::Is(sign),
        };
        let (after, begins) = self.after.then(part)?;
        Some((Reading { after, ..self }, begins))
    }
}

impl After {
    fn then(self, part: Part) -> Option<(After, Begins)> {
        match part {
            Part::Is(
                sign @ (Sign::TitleLetter(_)
                | Sign::Capital
                | Sign::Small
                | Sign::Digit
                | Sign::Ideograph),
            ) => self.then_in_word(sign),
            _ => Some((self.then_between_words(part)?, Begins::Nothing)),
        }
    }

    fn then_in_word(self, sign: Sign) -> Option<(After, Begins)> {
        use After::*;
        let is_small = matches!(sign, Sign::Small | Sign::TitleLetter('a'..='z'));
        let (is_digit, is_ideograph) = (sign == Sign::Digit, sign == Sign::Ideograph);
        let begins = match self {
            Letter(_) | Digit | Joiner if !is_ideograph => Begins::Nothing,
            DigitPause | DigitStop if is_digit => Begins::Nothing,
            Letter(_) | Digit | Joiner | Ideograph | WidePause | Opening | Symbol | Space => {
                Begins::Word
            }
            Closing if is_ideograph => Begins::Word,
            SpaceAfterStop { may_go_on: true } if is_small => Begins::Word,
            _ if is_small => return None,
            Nothing | Lead { is_first: true } => Begins::FirstSentence,
            Lead { .. } | SpaceAfterStop { .. } | LineFeeds(_) => Begins::Sentence,
            Stop { is_wide: true, .. } | ClosedStop { is_wide: true, .. } => Begins::Sentence,
            _ => return None,
        };
        let after = match (sign, self) {
            (Sign::Digit, _) => Digit,
            (Sign::Ideograph, _) => Ideograph,
            (Sign::TitleLetter(first @ 'A'..='Z'), _) if begins != Begins::Nothing => {
                Letter(Title::Begun(first))
            }
            (Sign::TitleLetter(letter), Letter(title)) => Letter(match (title, letter) {
                (Title::Begun('M'), 'r') => Title::Mr,
                (Title::Begun('M') | Title::Mr, 's')
                | (Title::Begun('D'), 'r')
                | (Title::Begun('S'), 't') => Title::Whole,
                _ => Title::No,
            }),
            _ => Letter(Title::No),
        };
        Some((after, begins))
    }

    fn then_between_words(self, part: Part) -> Option<After> {
        use After::*;
        use Part::Is;
        let is_opening = matches!(part, Part::Opens | Is(Sign::Apostrophe));
        match self {
            Nothing if part == Is(Sign::Space) => Some(Lead { is_first: true }),
            Nothing => is_opening.then_some(Lead { is_first: true }),
            Lead { .. } => is_opening.then_some(self),
            LineFeeds(1) if part == Is(Sign::LineFeed) => Some(LineFeeds(2)),
            LineFeeds(_) | SpaceAfterStop { .. } => is_opening.then_some(Lead { is_first: false }),
            Space | Opening => match part {
                _ if is_opening => Some(Opening),
                Is(Sign::Symbol | Sign::Hyphen) => Some(Symbol),
                Is(Sign::Ellipsis) if self == Space => {
                    Some(Stop { dots: ELLIPSIS, is_wide: false })
                }
                _ => None,
            },
            DigitStop => Stop { dots: 1, is_wide: false }.then_between_words(part),
            Stop { .. } | ClosedStop { .. } => self.then_after_stop(part),
            _ => self.then_in_sentence(part),
        }
    }

    fn then_after_stop(self, part: Part) -> Option<After> {
        use After::*;
        let (dots, may_go_on, is_wide) = match self {
            Stop { dots, is_wide } => (Some(dots), dots == ELLIPSIS, is_wide),
            ClosedStop { may_go_on, is_wide } => (None, may_go_on, is_wide),
            _ => return None,
        };
        Some(match part {
            Part::Closes { is_quote } => ClosedStop { may_go_on: may_go_on || is_quote, is_wide },
            Part::Is(Sign::Apostrophe) => ClosedStop { may_go_on: true, is_wide },
            Part::Opens if is_wide => Lead { is_first: false },
            Part::Is(Sign::Space) => SpaceAfterStop { may_go_on },
            Part::Is(Sign::LineFeed) => LineFeeds(1),
            Part::Is(sign) => stop(dots?, sign)?,
            Part::Opens => return None,
        })
    }

    /// After a word, or a sign that follows one.
    fn then_in_sentence(self, part: Part) -> Option<After> {
        use After::*;
        let is_pause = matches!(self, Pause | DigitPause | WidePause);
        let Part::Is(sign) = part else {
            let may_open = matches!(self, Ideograph | WidePause | Symbol);
            return if part == Part::Opens { may_open.then_some(Opening) } else { Some(Closing) };
        };
        Some(match (self, sign) {
            (_, Sign::Space) => Space,
            (Letter(_) | Digit, Sign::Apostrophe | Sign::Hyphen) => Joiner,
            (_, Sign::Apostrophe) => Closing,
            _ if is_pause => return None,
            (_, Sign::Symbol | Sign::Hyphen) => Symbol,
            (Digit, Sign::Comma) => DigitPause,
            (_, Sign::Comma | Sign::Semicolon) => Pause,
            (_, Sign::WidePause) => WidePause,
            (Digit, Sign::FullStop) => DigitStop,
            (Letter(Title::Mr | Title::Whole), Sign::FullStop) => TitleStop,
            _ => stop(u8::from(self == TitleStop), sign)?,
        })
    }
}

/// The state after `sign`, if it ends a sentence, where so many `dots` came just before it.
fn stop(dots: u8, sign: Sign) -> Option<After> {
    let dots = match sign {
        Sign::FullStop => ELLIPSIS.min(dots + 1),
        Sign::Ellipsis => ELLIPSIS,
        Sign::Bang | Sign::WideStop => 0,
        _ => return None,
    };
    Some(After::Stop { dots, is_wide: sign == Sign::WideStop })
}
