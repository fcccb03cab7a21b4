//! The shaders of piglit, reworded from OpenGL's GLSL into Vulkan's.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use walkdir::WalkDir;

/// Where Debian's package keeps its tests.
const ROOT: &str = "/usr/lib/x86_64-linux-gnu/piglit";

/// Each section of a `.shader_test` file that holds a shader, and the extension of such a shader's own file.
const STAGES: [(&str, &str); 6] = [
    ("vertex shader]", "vert"),
    ("tessellation control shader]", "tesc"),
    ("tessellation evaluation shader]", "tese"),
    ("geometry shader]", "geom"),
    ("fragment shader]", "frag"),
    ("compute shader]", "comp"),
];

/// What Vulkan has dropped, what takes its place, and the declaration that this needs.
const REPLACEMENTS: [(&str, &str, &str); 9] = [
    ("ftransform()", "gl_ModelViewProjectionMatrix * gl_Vertex", ""),
    ("gl_ModelViewProjectionMatrix", "old_matrix", "uniform mat4 old_matrix;"),
    ("gl_Vertex", "old_vertex", "in vec4 old_vertex;"),
    ("gl_FragColor", "old_result", "out vec4 old_result;"),
    ("gl_FrontColor", "old_front", "out vec4 old_front;"),
    ("gl_Color", "old_color", "in vec4 old_color;"),
    ("old_vertexID", "gl_VertexIndex", ""),
    ("gl_InstanceID", "gl_InstanceIndex", ""),
    ("attribute ", "in ", ""),
];

pub struct Source {
    /// The file that it comes from.
    pub origin: String,
    pub stage: &'static str,
    pub text: String,
}

/// The distinct shaders of every `step`th file, less those that a compiler must refuse.
pub fn shaders(step: usize) -> Vec<Source> {
    let files = WalkDir::new(ROOT).sort_by_file_name().into_iter().map(|entry| entry.expect("piglit is installed"));
    let (mut shaders, mut seen) = (Vec::new(), HashSet::new());
    for path in files.map(|entry| entry.into_path()).step_by(step) {
        let (Some(extension), Ok(text)) = (path.extension(), std::fs::read_to_string(&path)) else { continue };
        if text.contains("expect_result: fail") || text.contains("link error") {
            continue;
        }
        let parts = if extension == "shader_test" { Vec::from_iter(text.split("\n[")) } else { vec![&text[..]] };
        for (part, (heading, stage)) in parts.into_iter().flat_map(|part| STAGES.map(|stage| (part, stage))) {
            let own_file = (extension == stage).then_some(part);
            if let Some(text) = own_file.or(part.strip_prefix(heading)).map(|text| for_vulkan(text, stage))
                && text.contains("main")
                && seen.insert(text.clone())
            {
                shaders.push(Source { origin: path.display().to_string(), stage, text });
            }
        }
    }
    shaders
}

fn for_vulkan(text: &str, stage: &str) -> String {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r"#\s*version.*",
            r"\b(?:texture|shadow)(?:[123]D|Cube)(?:Array)?((?:Proj)?(?:Lod|Grad)?)(?:ARB)?\s*\(",
            r"(?m)^\s*(?:layout\s*\([^)]*\)\s*)?uniform\s+([^;{=]*)(?:=[^;]*)?;",
            r"(#\s*extension.*)require",
        ]
        .map(|pattern| Regex::new(pattern).unwrap())
    });
    let [version, lookup, uniform, extension] = &*PATTERNS;
    let mut text = text.replace("varying ", if stage == "vert" { "out " } else { "in " });
    for (old, new, declaration) in REPLACEMENTS {
        if text.contains(old) {
            text = format!("{declaration}\n{}", text.replace(old, new));
        }
    }
    let mut blocks = 0..;
    let text = uniform.replace_all(&text, |found: &Captures| {
        match ["sampler", "image"].iter().any(|opaque| found[1].contains(opaque)) {
            true => found[0].to_owned(),
            false => format!("uniform Loose{} {{ {}; }};", blocks.next().unwrap(), &found[1]),
        }
    });
    let text = lookup.replace_all(&text, "texture$1(");
    format!("#version 460\n{}", version.replace(&extension.replace_all(&text, "${1}enable"), ""))
}
