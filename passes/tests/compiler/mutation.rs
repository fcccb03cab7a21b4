//! Seeded damage to the text of generated programs. Neither the parser nor the passes may panic, and what passes the
//! verifier must be lowered.

use cranepipe_ir::{Form, Shader, verify};
use cranepipe_passes::{Target, lower};
use cranepipe_reference::{Program, seeds};
use fastrand::Rng;

#[test]
fn damaged_text_is_refused_or_lowered() {
    let (seeds, mut lowered) = (seeds(40), 0);
    for seed in seeds.clone() {
        let (text, mut random) = (Program::of_seed(seed).shader.to_string(), Rng::with_seed(seed));
        let words = Vec::from_iter(text.split_inclusive([' ', '\n', ',', '(', ':']));
        for attempt in 0..20 {
            let (mut damaged, at) = (words.clone(), random.usize(..words.len()));
            let is_alike = |word: &&&str| word.chars().last() == words[at].chars().last();
            match random.u8(..8) {
                0 => damaged.truncate(at),
                1 => _ = damaged.remove(at),
                _ => damaged[at] = random.choice(Vec::from_iter(words.iter().filter(is_alike))).unwrap(),
            }
            let Ok(mut shader) = damaged.concat().parse::<Shader>() else { continue };
            let valid = verify(&shader, Form::Open).is_ok();
            match lower(&mut shader, &Target::default()) {
                Ok(_) => lowered += 1,
                // Calls are checked once they are inlined.
                Err(error) => assert!(!valid || text.contains("call("), "seed {seed}, attempt {attempt}: {error}"),
            }
        }
    }
    assert!(lowered > seeds.count());
}
