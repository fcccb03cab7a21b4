//! The end of docs/features.md is made from the driver's answers. With `CRANEPIPE_TEST_UPDATE` set, this test rewrites it.

use std::fmt::Debug;

use cranepipe_harness::*;

use crate::common::*;

/// The fields of a structure under their Vulkan names, with their values.
fn fields(structure: &dyn Debug) -> Vec<(String, String)> {
    let text = format!("{structure:#?}").replace("\n        ", " ").replace(",\n    ]", " ]");
    let camel = |name: &str| {
        let mut words = name.split('_');
        let first = words.next().unwrap_or_default().to_owned();
        words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
    };
    let pairs = text.lines().filter_map(|line| line.trim().trim_end_matches(',').split_once(": "));
    let pairs = pairs.filter(|(name, _)| !["s_type", "p_next", "_marker"].contains(name));
    pairs.map(|(name, value)| (camel(name), value.trim_matches(['[', ']', ' ']).replace(" | ", ", "))).collect()
}

fn list(names: impl IntoIterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(names.into_iter().map(|name| format!("`{name}`"))).join(separator)
}

#[test]
fn the_page_of_features_is_current() {
    let gpu = gpu_with(Options { api_version: vk::API_VERSION_1_3, ..Options::default() });
    let mut versions = (
        vk::PhysicalDeviceVulkan11Features::default(),
        vk::PhysicalDeviceVulkan12Features::default(),
        vk::PhysicalDeviceVulkan13Features::default(),
    );
    let mut all = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut versions.0)
        .push_next(&mut versions.1)
        .push_next(&mut versions.2);
    unsafe { gpu.instance.get_physical_device_features2(gpu.physical, &mut all) };
    let properties = unsafe { gpu.instance.get_physical_device_properties(gpu.physical) };

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/features.md");
    let old = std::fs::read_to_string(path).unwrap();
    let (written_by_hand, _) = old.split_once("## Features\n").unwrap();
    let mut page = format!(
        "{written_by_hand}## Features\n\ncranepipe reports Vulkan 1.{}. From here on, this page is made from the driver's \
        answers by\n`CRANEPIPE_TEST_UPDATE=1 cargo test --test driver features_page`. `cranepipe run -- vulkaninfo` also \
        shows formats\nand the features of each extension.\n\n| Vulkan | offered | not offered |\n|---|---|---|\n",
        vk::api_version_minor(properties.api_version)
    );
    for (minor, features) in
        [&gpu.features() as &dyn Debug, &versions.0, &versions.1, &versions.2].into_iter().enumerate()
    {
        let having = |wanted: &str| {
            list(fields(features).into_iter().filter(|field| field.1 == wanted).map(|field| field.0), ", ")
        };
        page += &format!("| 1.{minor} | {} | {} |\n", having("1"), having("0"));
    }

    let names = |extensions: Vec<vk::ExtensionProperties>| {
        list(
            extensions.iter().map(|extension| extension.extension_name_as_c_str().unwrap().to_string_lossy().into()),
            ",\n",
        )
    };
    // The loader adds instance extensions of its own, so this asks the library.
    let instance = names(unsafe { without_loader().enumerate_instance_extension_properties(None) }.unwrap());
    let device = names(unsafe { gpu.instance.enumerate_device_extension_properties(gpu.physical) }.unwrap());
    page += &format!(
        "\n## Instance extensions\n\n{instance}\n\n## Device extensions\n\n{device}\n\n## Limits\n\n| limit | value |\n|---|---|\n"
    );
    page.extend(fields(&properties.limits).into_iter().map(|(name, value)| format!("| `{name}` | {value} |\n")));

    if std::env::var_os("CRANEPIPE_TEST_UPDATE").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "docs/features.md is stale: set CRANEPIPE_TEST_UPDATE");
}
