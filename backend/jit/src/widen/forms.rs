//! The vector instructions that the widener knows, with their codes at 256 and at 512 bits.

use iced_x86::Code::{self, *};

pub enum Form {
    /// It concerns the first lane only, and stays as it is.
    Scalar,
    /// All its vector operands grow.
    Plain([Code; 2]),
    /// Only its result grows.
    Broadcast([Code; 2]),
    Compare([Code; 2]),
    Blend(Code),
    SignBits(Code),
}

const LOAD: [Code; 2] = [VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_zmm_k1z_zmmm512];
pub const STORE: [Code; 2] = [VEX_Vmovups_ymmm256_ymm, EVEX_Vmovups_zmmm512_k1z_zmm];

#[rustfmt::skip]
pub fn form(code: Code, from_memory: bool) -> Option<Form> {
    use Form::*;
    Some(match code {
        VEX_Vaddps_xmm_xmm_xmmm128 => Plain([VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er]),
        VEX_Vsubps_xmm_xmm_xmmm128 => Plain([VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er]),
        VEX_Vmulps_xmm_xmm_xmmm128 => Plain([VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er]),
        VEX_Vdivps_xmm_xmm_xmmm128 => Plain([VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er]),
        VEX_Vfmadd132ps_xmm_xmm_xmmm128 => Plain([VEX_Vfmadd132ps_ymm_ymm_ymmm256, EVEX_Vfmadd132ps_zmm_k1z_zmm_zmmm512b32_er]),
        VEX_Vfmadd213ps_xmm_xmm_xmmm128 => Plain([VEX_Vfmadd213ps_ymm_ymm_ymmm256, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er]),
        VEX_Vfmadd231ps_xmm_xmm_xmmm128 => Plain([VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er]),
        VEX_Vminps_xmm_xmm_xmmm128 => Plain([VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae]),
        VEX_Vmaxps_xmm_xmm_xmmm128 => Plain([VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae]),
        VEX_Vandps_xmm_xmm_xmmm128 => Plain([VEX_Vandps_ymm_ymm_ymmm256, EVEX_Vandps_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vandnps_xmm_xmm_xmmm128 => Plain([VEX_Vandnps_ymm_ymm_ymmm256, EVEX_Vandnps_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vorps_xmm_xmm_xmmm128 => Plain([VEX_Vorps_ymm_ymm_ymmm256, EVEX_Vorps_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vxorps_xmm_xmm_xmmm128 => Plain([VEX_Vxorps_ymm_ymm_ymmm256, EVEX_Vxorps_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpaddd_xmm_xmm_xmmm128 => Plain([VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpsubd_xmm_xmm_xmmm128 => Plain([VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpmulld_xmm_xmm_xmmm128 => Plain([VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpminsd_xmm_xmm_xmmm128 => Plain([VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpmaxsd_xmm_xmm_xmmm128 => Plain([VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpminud_xmm_xmm_xmmm128 => Plain([VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpmaxud_xmm_xmm_xmmm128 => Plain([VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpunpckldq_xmm_xmm_xmmm128 => Plain([VEX_Vpunpckldq_ymm_ymm_ymmm256, EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpunpckhdq_xmm_xmm_xmmm128 => Plain([VEX_Vpunpckhdq_ymm_ymm_ymmm256, EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpand_xmm_xmm_xmmm128 => Plain([VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpandn_xmm_xmm_xmmm128 => Plain([VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpor_xmm_xmm_xmmm128 => Plain([VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpxor_xmm_xmm_xmmm128 => Plain([VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpmuludq_xmm_xmm_xmmm128 => Plain([VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64]),
        VEX_Vpmuldq_xmm_xmm_xmmm128 => Plain([VEX_Vpmuldq_ymm_ymm_ymmm256, EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64]),
        VEX_Vpunpcklqdq_xmm_xmm_xmmm128 => Plain([VEX_Vpunpcklqdq_ymm_ymm_ymmm256, EVEX_Vpunpcklqdq_zmm_k1z_zmm_zmmm512b64]),
        VEX_Vpunpckhqdq_xmm_xmm_xmmm128 => Plain([VEX_Vpunpckhqdq_ymm_ymm_ymmm256, EVEX_Vpunpckhqdq_zmm_k1z_zmm_zmmm512b64]),
        VEX_Vshufps_xmm_xmm_xmmm128_imm8 => Plain([VEX_Vshufps_ymm_ymm_ymmm256_imm8, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8]),
        VEX_Vpalignr_xmm_xmm_xmmm128_imm8 => Plain([VEX_Vpalignr_ymm_ymm_ymmm256_imm8, EVEX_Vpalignr_zmm_k1z_zmm_zmmm512_imm8]),
        VEX_Vsqrtps_xmm_xmmm128 => Plain([VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er]),
        VEX_Vcvtdq2ps_xmm_xmmm128 => Plain([VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er]),
        VEX_Vcvttps2dq_xmm_xmmm128 => Plain([VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae]),
        VEX_Vpabsd_xmm_xmmm128 => Plain([VEX_Vpabsd_ymm_ymmm256, EVEX_Vpabsd_zmm_k1z_zmmm512b32]),
        VEX_Vroundps_xmm_xmmm128_imm8 => Plain([VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae]),
        VEX_Vpshufd_xmm_xmmm128_imm8 => Plain([VEX_Vpshufd_ymm_ymmm256_imm8, EVEX_Vpshufd_zmm_k1z_zmmm512b32_imm8]),
        VEX_Vpslld_xmm_xmm_imm8 => Plain([VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8]),
        VEX_Vpsrld_xmm_xmm_imm8 => Plain([VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8]),
        VEX_Vpsrad_xmm_xmm_imm8 => Plain([VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8]),
        Movdqa_xmm_xmmm128 | Movdqu_xmm_xmmm128 | Movaps_xmm_xmmm128 | Movups_xmm_xmmm128
        | VEX_Vmovdqa_xmm_xmmm128 | VEX_Vmovdqu_xmm_xmmm128 | VEX_Vmovaps_xmm_xmmm128 | VEX_Vmovups_xmm_xmmm128 => Plain(LOAD),
        Movdqa_xmmm128_xmm | Movdqu_xmmm128_xmm | Movaps_xmmm128_xmm | Movups_xmmm128_xmm
        | VEX_Vmovdqa_xmmm128_xmm | VEX_Vmovdqu_xmmm128_xmm | VEX_Vmovaps_xmmm128_xmm | VEX_Vmovups_xmmm128_xmm => Plain(STORE),
        VEX_Vpbroadcastd_xmm_xmmm32 => Broadcast([VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32]),
        VEX_Vbroadcastss_xmm_m32 => Broadcast([VEX_Vbroadcastss_ymm_m32, EVEX_Vbroadcastss_zmm_k1z_xmmm32]),
        VEX_Vbroadcastss_xmm_xmm => Broadcast([VEX_Vbroadcastss_ymm_xmm, EVEX_Vbroadcastss_zmm_k1z_xmmm32]),
        VEX_Vcmpps_xmm_xmm_xmmm128_imm8 => Compare([VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae]),
        VEX_Vpcmpeqd_xmm_xmm_xmmm128 => Compare([VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32]),
        VEX_Vpcmpgtd_xmm_xmm_xmmm128 => Compare([VEX_Vpcmpgtd_ymm_ymm_ymmm256, EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32]),
        VEX_Vblendvps_xmm_xmm_xmmm128_xmm => Blend(VEX_Vblendvps_ymm_ymm_ymmm256_ymm),
        VEX_Vmovmskps_r32_xmm => SignBits(VEX_Vmovmskps_r32_ymm),
        VEX_Vmovd_xmm_rm32 | VEX_Vmovd_rm32_xmm | VEX_Vpextrd_rm32_xmm_imm8 | VEX_Vmovss_xmm_m32 | VEX_Vmovss_m32_xmm => Scalar,
        // Doubles.
        VEX_Vaddpd_xmm_xmm_xmmm128 => Plain([VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er]),
        VEX_Vsubpd_xmm_xmm_xmmm128 => Plain([VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er]),
        VEX_Vmulpd_xmm_xmm_xmmm128 => Plain([VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er]),
        VEX_Vdivpd_xmm_xmm_xmmm128 => Plain([VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er]),
        VEX_Vfmadd132pd_xmm_xmm_xmmm128 => Plain([VEX_Vfmadd132pd_ymm_ymm_ymmm256, EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er]),
        VEX_Vfmadd213pd_xmm_xmm_xmmm128 => Plain([VEX_Vfmadd213pd_ymm_ymm_ymmm256, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er]),
        VEX_Vfmadd231pd_xmm_xmm_xmmm128 => Plain([VEX_Vfmadd231pd_ymm_ymm_ymmm256, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er]),
        VEX_Vsqrtpd_xmm_xmmm128 => Plain([VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er]),
        VEX_Vroundpd_xmm_xmmm128_imm8 => Plain([VEX_Vroundpd_ymm_ymmm256_imm8, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae]),
        VEX_Vcmppd_xmm_xmm_xmmm128_imm8 => Compare([VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae]),
        Movapd_xmm_xmmm128 | Movupd_xmm_xmmm128 | VEX_Vmovapd_xmm_xmmm128 | VEX_Vmovupd_xmm_xmmm128 => Plain(LOAD),
        Movapd_xmmm128_xmm | Movupd_xmmm128_xmm | VEX_Vmovapd_xmmm128_xmm | VEX_Vmovupd_xmmm128_xmm => Plain(STORE),
        // The stand-ins.
        VEX_Vfnmadd132ps_xmm_xmm_xmmm128 | VEX_Vfnmadd213ps_xmm_xmm_xmmm128 => return form(VEX_Vfmadd231ps_xmm_xmm_xmmm128, from_memory),
        VEX_Vpmovzxdq_xmm_xmmm64 if from_memory => Broadcast([VEX_Vbroadcastss_ymm_m32, EVEX_Vbroadcastss_zmm_k1z_xmmm32]),
        VEX_Vpsubusb_xmm_xmm_xmmm128 => Plain([VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpsubusw_xmm_xmm_xmmm128 => Plain([VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpsubsw_xmm_xmm_xmmm128 => Plain([VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32]),
        VEX_Vpsubsb_xmm_xmm_xmmm128 => Plain([VEX_Vpermd_ymm_ymm_ymmm256, EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32]),
        _ => return None,
    })
}
