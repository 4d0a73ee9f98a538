//! Mode 0: compile a model and write its .om.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Console, inspect, open_source, required_path, write_file};
use crate::model::compile::{Code, Event, Flags, Options, Result, compile, require};
use crate::model::custom::Libraries;

pub fn compile_to_file(flags: &Flags, console: &mut Console) -> Result<()> {
    require!(!flags.has("singleop"), UnsupportedFeature, "--singleop: compiling single operators is not supported");
    let source = open_source(flags, "model")?;
    let options = Options::from_flags(flags)?;
    let output = required_path(flags, "output")?;
    let file_name = output.as_os_str().as_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let named = !matches!(file_name, b"" | b"." | b"..");
    require!(named, NoFileName, "--output={} names a folder; add a file name, without .om", output.display());
    require!(flags.has("soc_version"), NoSocVersion, "--soc_version is required, for example Ascend910B1");
    let display = flags.choice("display_model_info", Code::NotZeroOrOne, &[("0", false), ("1", true)])?;
    let platform = platform(flags)?;

    let libraries = Libraries::named_in(flags)?;
    let settings = libraries.settings();
    let compiled = compile(&source, &options, &settings, &mut |event| console.report(event));
    if let Some(path) = flags.path("check_report") {
        inspect::write_check_report(&source.import(&[])?.graph, &settings, &path)?;
    }
    if let Some(counts) = console.pass_counts.take() {
        // It is only a report, so a folder that cannot be written does not fail the compile.
        let written = inspect::write_json(Path::new("fusion_result.json"), &json!({ "graph_fusion": counts }));
        console.warnings.extend(written.err().map(|refusal| refusal.message));
    }
    let mut model = compiled?;
    model.attachments.extend(libraries.attachments());

    console.report(Event::Stage("writing the model"));
    let plain = with_ending(&output, ".om");
    if model.description.signature.ranged {
        let suffixed = with_ending(&output, &format!("_{platform}.om"));
        write_file(&plain, || {
            let mut drafts = model.draft(&suffixed, options.weight_placement)?;
            // Scripts written for older releases expect the plain name.
            drafts.link(&plain, Path::new(suffixed.file_name().unwrap_or_default()))?;
            drafts.commit()
        })?;
    } else {
        write_file(&plain, || model.save(&plain, options.weight_placement))?;
    }
    if display == Some(true) {
        console.results.push(inspect::model_info(&model)?);
    }
    Ok(())
}

/// What the vendor adds to a range model's file name. Our files run anywhere, whatever it says.
fn platform(flags: &Flags) -> Result<String> {
    let part = |flag: &str, default: &str| {
        let text = flags.text(flag).unwrap_or(default.to_owned());
        require!(!text.contains('/'), BadValue, "--{flag} cannot be '{text}'");
        Ok(text)
    };
    Ok(format!("{}_{}", part("host_env_os", "linux")?, part("host_env_cpu", std::env::consts::ARCH)?))
}

fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(ending);
    path.into()
}
