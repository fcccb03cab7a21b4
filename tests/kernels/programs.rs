//! Control flow, pointers and the library, against the same computations in Rust.

use cranepipe::{Argument, Device, Error};

use crate::builds;

/// Runs `body` for `x` from 0 to 69, and compares what it leaves in `r`.
fn check(declarations: &str, body: &str, expected: impl Fn(i32) -> i32) {
    let device = Device::new();
    let source = format!(
        "{declarations}\nkernel void test(global int *out) {{ int x = get_global_id(0), r = 0; {body}; out[x] = r; }}"
    );
    for kernel in builds(&device, &source) {
        let out = device.blank_buffer(4 * 71).unwrap();
        kernel.run(&[70], &[(&out).into()]).unwrap();
        assert_eq!(out.read::<i32>().unwrap(), Vec::from_iter((0..70).map(&expected).chain([0])), "{body}");
    }
}

#[test]
fn unstructured_control_flow_keeps_its_meaning() {
    // If the range of the selector shows, LLVM gives it three bits, which llvm-spirv refuses.
    let body = "
        for (int i = 0; i < x; i++) {
            for (int j = 0; j < 9; j++) {
                if (i * j == 28 + x % 3) goto done;
                if (j > i) goto next;
                volatile int selector = (i + j) % 5;
                switch (selector) { case 0: r += 3; case 1: r += i; break; case 3: continue; default: r ^= j; }
                r++;
            }
            r += 100;
            next:;
        }
        r = -r;
        done:";
    check("", body, |x| {
        let mut r = 0;
        'next: for i in 0..x {
            for j in 0..9 {
                match (i + j) % 5 {
                    _ if i * j == 28 + x % 3 => return r,
                    _ if j > i => continue 'next,
                    0 => r += 3 + i,
                    1 => r += i,
                    3 => continue,
                    _ => r ^= j,
                }
                r += 1;
            }
            r += 100;
        }
        -r
    });
}

#[test]
fn pointers_reach_private_and_constant_memory() {
    let declarations = "
        typedef struct { char tag; long wide; short parts[3]; } Item;
        constant Item items[2] = {{1, 1L << 40, {2, 3, 4}}, {-5, -7, {6, 7, 8}}};
        __attribute__((noinline)) int take(Item item) { item.tag++; return item.tag + item.parts[2] + (item.wide >> 38); }";
    let body = "
        uchar bytes[12] = {0};
        for (uchar *p = bytes + x % 4; p < bytes + 12; p += 3) *p = x + (p - bytes);
        Item item = items[x & 1];
        item.parts[x % 3] = bytes[x % 12];
        r = take(item);
        r += item.tag";
    check(declarations, body, |x| {
        let byte = if x % 12 >= x % 4 && (x % 12 - x % 4) % 3 == 0 { x + x % 12 } else { 0 };
        let (tag, last, wide) = if x % 2 == 0 { (1, 4, 4) } else { (-5, 8, -1) };
        2 * tag + 1 + wide + if x % 3 == 2 { byte } else { last }
    });
}

#[test]
fn the_library_gives_what_rust_gives() {
    let body =
        "r = convert_char_sat_rte((x - 35) * 4.5f) + 1000 * convert_uchar_sat(x * 9 - 100) + (int)round(x / 4.0f)";
    check("", body, |x| {
        ((x - 35) as f32 * 4.5).round_ties_even() as i8 as i32
            + 1000 * (x * 9 - 100).clamp(0, 255)
            + (x as f32 / 4.0).round() as i32
    });
    check(
        "",
        "r = clz(x) + 100 * popcount(x) + rotate(x, 29) + hadd(x, INT_MAX) / 8 + sub_sat((char)-100, (char)x)",
        |x| {
            let counts =
                (x.leading_zeros() + 100 * x.count_ones()) as i32 + i32::from((-100i8).saturating_sub(x as i8));
            counts.wrapping_add(x.rotate_left(29)).wrapping_add(x.midpoint(i32::MAX) / 8)
        },
    );
    let body = "float8 v = (float8)(x, 1, 2, 3, 4, 5, 6, 7); float whole; r = 4 * fract(x / 4.0f, &whole); r += rint(dot(v.lo, v.hi) + whole + pow(-2.0f, x % 4))";
    check("", body, |x| x % 4 + 4 * x + 38 + x / 4 + (-2i32).pow(x as u32 % 4));
    check("", "r = shuffle2((int2)(3, 5), (int2)(7, x), (uint4)(0, x, 0, 0)).y", |x| [3, 5, 7, x][x as usize % 4]);
    check("", "float room; vstore_half_rtz(2047.0f + x, 0, (half *)&room); r = vload_half(0, (half *)&room)", |x| {
        if x == 0 { 2047 } else { (2047 + x) & !1 }
    });
}

#[test]
fn a_workgroup_sums_through_local_memory() {
    let source = "
        typedef struct { int scale; float4 bias; } Terms;
        kernel void sum(global const int *numbers, local int *partial, Terms terms, ulong extra, global int *sums) {
            size_t me = get_local_id(0);
            int4 four = vload4(get_global_id(0), numbers);
            partial[me] = four.x + four.y + four.z + four.w;
            for (size_t half_size = get_local_size(0) / 2; half_size > 0; half_size /= 2) {
                barrier(CLK_LOCAL_MEM_FENCE);
                if (me < half_size) partial[me] += partial[me + half_size];
            }
            if (me == 0) sums[get_group_id(0)] = partial[0] * terms.scale + terms.bias.y + (extra >> 32);
            atomic_inc(sums + get_num_groups(0));
        }";
    let device = Device::new();
    let numbers = device.buffer(&Vec::from_iter(0..512)).unwrap();
    let terms = [2, 0, 0, 0, 0, 10f32.to_bits(), 0, 0];
    for kernel in builds(&device, source) {
        let sums = device.blank_buffer(12).unwrap();
        let arguments = [
            (&numbers).into(),
            Argument::Local(256),
            Argument::value(&terms),
            Argument::value(&(1u64 << 32)),
            (&sums).into(),
        ];
        kernel.run_in_groups(&[128], &[64], &arguments).unwrap();
        assert_eq!(
            sums.read::<i32>().unwrap(),
            [(0..256).sum::<i32>() * 2 + 11, (256..512).sum::<i32>() * 2 + 11, 128]
        );
        assert!(matches!(kernel.run_in_groups(&[128], &[48], &arguments), Err(Error::WorkgroupSize { .. })));
        assert!(matches!(kernel.run(&[128], &arguments[1..]), Err(Error::Arguments { expected: 5, found: 4 })));
        assert_eq!(
            kernel.run(&[128], &[arguments[1]; 5]).unwrap_err().to_string(),
            "the binding of argument 0 needs a buffer"
        );
    }
}
