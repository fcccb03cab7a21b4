use crate::{Cause, EntryPoint, Error, reader::Instructions};
use cranepipe_ir::{Shader, Stage};
pub fn translate(_: Instructions, _: u32, _: &EntryPoint, _: Stage, _: &[(u32, u64)]) -> Result<Shader, Error> {
    Err(Cause::Unsupported("translation".into()).into())
}
