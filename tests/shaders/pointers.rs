//! Pointers that are chosen at run time, and workgroup memory that the shader lays out.

use cranepipe::{Bindings, Device, Shader, bytemuck};

use crate::assemble;

#[test]
fn a_pointer_is_chosen_among_buffers_moved_and_passed() {
    let spirv = assemble(
        "OpCapability Shader\nOpCapability VariablePointers\nOpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %index %single %pair %shared\nOpExecutionMode %main LocalSize 3 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex\nOpDecorate %block Block\nOpMemberDecorate %block 0 Offset 0
        OpDecorate %words ArrayStride 4\nOpDecorate %to_word ArrayStride 4\nOpDecorate %pair Binding 1
        %void = OpTypeVoid\n%fn = OpTypeFunction %void\n%bool = OpTypeBool\n%int = OpTypeInt 32 0
        %zero = OpConstant %int 0\n%one = OpConstant %int 1\n%two = OpConstant %int 2\n%four = OpConstant %int 4
        %words = OpTypeRuntimeArray %int\n%block = OpTypeStruct %words\n%blocks = OpTypeArray %block %two
        %to_block = OpTypePointer StorageBuffer %block\n%to_blocks = OpTypePointer StorageBuffer %blocks
        %to_word = OpTypePointer StorageBuffer %int\n%to_input = OpTypePointer Input %int
        %cells = OpTypeArray %int %four\n%to_cells = OpTypePointer Workgroup %cells
        %to_cell = OpTypePointer Workgroup %int\n%step = OpTypeFunction %to_word %to_word
        %single = OpVariable %to_block StorageBuffer\n%pair = OpVariable %to_blocks StorageBuffer
        %index = OpVariable %to_input Input\n%shared = OpVariable %to_cells Workgroup
        %next = OpFunction %to_word None %step\n%given = OpFunctionParameter %to_word\n%first = OpLabel
        %moved = OpPtrAccessChain %to_word %given %one\nOpReturnValue %moved\nOpFunctionEnd
        %main = OpFunction %void None %fn\n%start = OpLabel
        %i = OpLoad %int %index\n%is_last = OpIEqual %bool %i %two\n%side = OpBitwiseAnd %int %i %one
        %in_single = OpAccessChain %to_word %single %zero %one\n%in_pair = OpAccessChain %to_word %pair %side %zero %zero
        %chosen = OpSelect %to_word %is_last %in_single %in_pair\n%target = OpFunctionCall %to_word %next %chosen
        %cell = OpAccessChain %to_cell %shared %i\n%neighbour = OpPtrAccessChain %to_cell %cell %one
        %value = OpLoad %int %chosen\nOpStore %neighbour %value\n%back = OpLoad %int %neighbour
        %length = OpArrayLength %int %single 0\n%sum = OpIAdd %int %back %length\nOpStore %target %sum
        OpReturn\nOpFunctionEnd",
    );
    let device = Device::new();
    let buffers = [10u32, 20, 30].map(|first| device.buffer(&[first, first + 1, 0]).unwrap());
    let bindings = Bindings::new().bind((0, 0), &buffers[0]).bind_array((0, 1), &buffers[1..]);
    device.dispatch(&device.compute_pipeline(&Shader::new(&spirv).unwrap()).unwrap(), [1; 3], &bindings).unwrap();
    assert_eq!(buffers.map(|buffer| buffer.read::<u32>().unwrap()), [[10, 11, 14], [20, 23, 0], [30, 33, 0]]);
}

#[test]
fn a_private_pointer_starts_at_the_variable_that_initializes_it() {
    let spirv = assemble(
        "OpCapability Shader\nOpCapability VariablePointers\nOpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %buffer %shared %private\nOpExecutionMode %main LocalSize 1 1 1
        OpDecorate %block Block\nOpMemberDecorate %block 0 Offset 0
        %void = OpTypeVoid\n%fn = OpTypeFunction %void\n%int = OpTypeInt 32 0\n%block = OpTypeStruct %int
        %zero = OpConstant %int 0\n%seven = OpConstant %int 7\n%to_block = OpTypePointer StorageBuffer %block
        %to_word = OpTypePointer StorageBuffer %int\n%to_cell = OpTypePointer Workgroup %int
        %to_pointer = OpTypePointer Private %to_cell\n%buffer = OpVariable %to_block StorageBuffer
        %shared = OpVariable %to_cell Workgroup\n%private = OpVariable %to_pointer Private %shared
        %main = OpFunction %void None %fn\n%start = OpLabel
        %cell = OpLoad %to_cell %private\nOpStore %shared %seven\n%value = OpLoad %int %cell
        %word = OpAccessChain %to_word %buffer %zero\nOpStore %word %value\nOpReturn\nOpFunctionEnd",
    );
    let device = Device::new();
    let (buffer, shader) = (device.buffer(&[0u32]).unwrap(), Shader::new(&spirv).unwrap());
    device
        .dispatch(&device.compute_pipeline(&shader).unwrap(), [1; 3], &Bindings::new().bind((0, 0), &buffer))
        .unwrap();
    assert_eq!(buffer.read::<u32>().unwrap(), [7]);
}

#[test]
fn blocks_of_workgroup_memory_alias() {
    let source = "#extension GL_EXT_shared_memory_block : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer B { uvec2 found[]; };
        shared Words { uint words[2]; } a;
        shared Bytes { layout(offset = 5) uint8_t byte; } b;
        void main() { a.words = uint[](1, 2); b.byte = uint8_t(7); found[gl_WorkGroupID.x] = uvec2(a.words[0], a.words[1]); }";
    let spirv = cranepipe_harness::glsl_with("comp", source, &["--target-env", "vulkan1.2"]);
    let device = Device::new();
    let pipeline = device.compute_pipeline(&Shader::new(bytemuck::cast_slice(&spirv)).unwrap()).unwrap();
    let found = device.buffer(&[[9u32; 2]; 8]).unwrap();
    device.dispatch(&pipeline, [8, 1, 1], &Bindings::new().bind("B", &found)).unwrap();
    assert_eq!(found.read::<[u32; 2]>().unwrap(), [[1, 0x702]; 8]);
}
