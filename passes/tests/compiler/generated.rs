//! Generated programs give the same results before and after the pipeline.

use cranepipe_ir::Shader;
use cranepipe_passes::{Target, lower};
use cranepipe_reference::Program;

#[test]
fn the_pipeline_leaves_results_unchanged() {
    for seed in cranepipe_reference::seeds(300) {
        let program = Program::of_seed(seed);
        let mut shader: Shader = program.shader.to_string().parse().unwrap();
        assert_eq!(shader.to_string(), program.shader.to_string());
        lower(&mut shader, &Target::default()).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{shader}"));
        let same = program.interpret(&program.shader, 3) == program.interpret(&shader, 3);
        assert!(same, "seed {seed}:\n{}\n{shader}", program.shader);
    }
}
