//! `--soc_version`: tells the names of chips from mistakes.

use compiler::compile::{Code, Result};
use runtime::chip::CHIPS;

/// Chips that a model can be built for, whether or not the runtime emulates them.
const OTHER_CHIPS: &str = "AS31XM1X Ascend031 Ascend035 Ascend035A Ascend035B Ascend310 Ascend310M1 Ascend310P2 \
    Ascend310P4 Ascend310P5 Ascend310P6 Ascend310P7 Ascend610 Ascend610Lite Ascend615 Ascend710 Ascend710Pro Ascend910 \
    Ascend910_9361 BS9SX1AA BS9SX1AB BS9SX1AC BS9SX2AA BS9SX2AB Hi3796CV300CS Hi3796CV300ES Kirin9030 KirinX90 \
    MC61AM21AA MC61AM21AB OPTG SD3403";

/// The patterns of the vendor's chip names. `#` stands for a digit, and `@` for a capital letter.
const FORMS: &str = "Ascend### Ascend###@ Ascend###@# Ascend###@#@ Ascend###@#-# Ascend###_#### Ascend###@@ \
    Ascend###@@_#### Ascend###@@_###@ Ascend###@@_###x Ascend###Lite Ascend###Pro Kirin#### Kirin@##";

fn has_form(name: &str, form: &str) -> bool {
    let fits = |(letter, wanted): (u8, u8)| match wanted {
        b'#' => letter.is_ascii_digit(),
        b'@' => letter.is_ascii_uppercase(),
        b'x' => letter.is_ascii_lowercase(),
        _ => letter == wanted,
    };
    name.len() == form.len() && name.bytes().zip(form.bytes()).all(fits)
}

/// Gives a warning for a name that could be a newer chip's.
pub fn check(name: &str) -> Result<Option<String>> {
    let known = || CHIPS.iter().map(|chip| chip.name).chain(OTHER_CHIPS.split_whitespace());
    if known().any(|chip| chip == name) {
        return Ok(None);
    }
    let plain = |text: &str| text.replace(|letter: char| !letter.is_ascii_alphanumeric(), "").to_lowercase();
    let typed = plain(name);
    let refuse =
        |advice: String| Err(Code::BadValue.because(format!("--soc_version={name} is no chip's name; {advice}")));
    if let Some(meant) = known().find(|chip| plain(chip) == typed || plain(chip).strip_prefix("ascend") == Some(&typed))
    {
        return refuse(format!("write {meant}"));
    }
    let mut members: Vec<_> = known().filter(|chip| name.len() > "Ascend".len() && chip.starts_with(name)).collect();
    members.sort_unstable();
    members.dedup();
    if !members.is_empty() {
        return refuse(format!("it starts the names {}", members.join(", ")));
    }
    if FORMS.split_whitespace().any(|form| has_form(name, form)) {
        return Ok(Some(format!("--soc_version={name} is not a chip that softacl knows; check its spelling")));
    }
    refuse("names look like Ascend310P3 or Ascend910B1".to_owned())
}
