//! Runs the cases in `tests/text`. Each file is named for a pass. A case is
//!
//! ```text
//! == what it shows [| the passes, if not just the file's]
//! a shader
//! =>
//! what they make of it
//! ```
//!
//! Without the arrow, they must leave it alone. Unless it starts with `shader`, a shader is its variables and the body
//! of a fragment shader that has words `%a` and `%b` and booleans `%p` and `%q`. `out` is an output.

use cranepipe_ir::{Form, Mode, Shader, verify};
use cranepipe_passes::{Context, FlipY, PASSES, Target};

fn parse(text: &str, variables: &str) -> Shader {
    let body: Vec<_> = text.lines().filter(|line| !line.starts_with("var")).collect();
    let body = body.join("\n");
    let wrapped =
        format!("shader fragment\n{variables}\nfn f0 \"main\"(%a: 32, %b: 32, %p: 1, %q: 1) {{\n{body}\nreturn\n}}");
    let text = if text.starts_with("shader") { text } else { &wrapped }.replace("out ", "output(location(0, 0)) ");
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Derefs name their variables, so the functions show all that matters.
fn functions(shader: &Shader) -> String {
    let text = shader.to_string();
    text[text.find("fn f0").unwrap()..].to_owned()
}

fn run_case(pass: &str, case: &str) -> Result<(), String> {
    let (title, case) = case.split_once('\n').unwrap();
    let (before, after) = case.split_once("\n=>\n").unwrap_or((case, case));
    let variables = before.lines().filter(|line| line.starts_with("var")).collect::<Vec<_>>().join("\n");
    let mut shader = parse(before, &variables);
    verify(&shader, Form::Open).map_err(|error| format!("{pass}: {title}: {error}"))?;

    let mut target = Target { samples: 4, ..Target::default() };
    let mut passes = Vec::new();
    for word in title.split_once('|').map_or(pass, |(_, words)| words).split_whitespace() {
        match word {
            "+anisotropy" => target.anisotropy = true,
            "+flip_y" => target.flip_y = Some(FlipY { height_offset: 8 }),
            "+force_uniform" => target.unrolling.force_indirect_unrolling.push(Mode::Uniform),
            "-force_sampler" => target.unrolling.force_indirect_unrolling_sampler = false,
            _ => passes.push(*PASSES.iter().find(|pass| pass.name == word).expect(word)),
        }
    }
    let changed = Context::new(&target).run(&mut shader, &passes);
    let (actual, expected) = (functions(&shader), functions(&parse(after, &variables)));
    // A pass may say that it changed what it only rebuilt, but never the reverse.
    if actual == expected && (changed || before == after) {
        return Ok(());
    }
    Err(format!("{pass}: {title} (changed: {changed})\n{actual}expected\n{expected}"))
}

#[test]
fn each_pass_does_what_its_cases_show() {
    let mut failures = Vec::new();
    for pass in PASSES {
        let path = format!("{}/tests/text/{}.ir", env!("CARGO_MANIFEST_DIR"), pass.name);
        let cases = std::fs::read_to_string(&path).expect(&path);
        failures.extend(cases.split("== ").skip(1).filter_map(|case| run_case(pass.name, case.trim()).err()));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
