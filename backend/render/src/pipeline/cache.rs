//! Compiled pipelines as bytes, so that a later run need not compile them again.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::{ComputePipeline, GraphicsPipeline, GraphicsPipelineDesc, ShaderDesc};
use crate::{Device, Error, PipelineLayout};

/// Machine code, by a hash of all that went into it.
#[derive(Default)]
pub struct PipelineCache(Mutex<BTreeMap<u128, Vec<u8>>>);

/// Whether a pipeline that is not in the cache may be compiled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnMiss {
    Compile,
    Fail,
}

pub enum Lookup<T> {
    Found(Arc<T>),
    Compiled(Arc<T>),
    Missing,
}

fn key(
    device: &Device,
    layout: &PipelineLayout,
    shaders: &[Option<ShaderDesc>],
    more: impl Hash,
) -> Result<u128, Error> {
    let mut hasher = Xxh3::new();
    (device.compiler()?, device.settings().anisotropy, &layout.sets, more).hash(&mut hasher);
    for shader in shaders {
        shader.map(|shader| (shader.module.words(), shader.entry, shader.specialization)).hash(&mut hasher);
    }
    Ok(hasher.digest128())
}

impl PipelineCache {
    /// Tells this build of the driver from all others, unless the linker gave it no id.
    pub fn build() -> Option<u128> {
        buildid::build_id().map(xxh3_128)
    }

    /// Bytes that are damaged, or that another build wrote, give an empty cache.
    ///
    /// # Safety
    /// The bytes are run as code. The checksum finds accidents, so they must not have been forged.
    pub unsafe fn from_bytes(bytes: &[u8]) -> PipelineCache {
        let entries = bytes.split_first_chunk().and_then(|(checksum, body)| {
            (*checksum == (xxh3_128(body) ^ PipelineCache::build()?).to_le_bytes())
                .then(|| borsh::from_slice(body).ok())?
        });
        PipelineCache(Mutex::new(entries.unwrap_or_default()))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let body = borsh::to_vec(&*self.0.lock()).unwrap_or_default();
        [&(xxh3_128(&body) ^ PipelineCache::build().unwrap_or(0)).to_le_bytes()[..], &body].concat()
    }

    pub fn merge(&self, other: &PipelineCache) {
        let entries = other.0.lock().clone();
        self.0.lock().extend(entries);
    }

    fn find<T: borsh::BorshDeserialize>(&self, key: u128) -> Option<T> {
        let bytes = self.0.lock().get(&key)?.clone();
        borsh::from_slice(&bytes).ok()
    }

    fn keep(&self, key: u128, compiled: impl borsh::BorshSerialize) {
        if let Ok(bytes) = borsh::to_vec(&compiled) {
            self.0.lock().insert(key, bytes);
        }
    }

    pub fn graphics(
        &self,
        device: &Device,
        desc: GraphicsPipelineDesc,
        on_miss: OnMiss,
    ) -> Result<Lookup<GraphicsPipeline>, Error> {
        let [control, evaluation] = desc.tessellation.map_or([None; 2], |both| both.map(Some));
        let shaders = [Some(desc.vertex), control, evaluation, desc.geometry, desc.fragment];
        let key = key(device, desc.layout, &shaders, (desc.state.samples, desc.flip_y))?;
        if let Some((uses, vertex, varyings, later, fragment)) = self.find(key) {
            let GraphicsPipelineDesc { state, dynamic, .. } = desc;
            return Ok(Lookup::Found(Arc::new(GraphicsPipeline {
                state,
                dynamic,
                uses,
                vertex,
                varyings,
                later,
                fragment,
            })));
        }
        if on_miss == OnMiss::Fail {
            return Ok(Lookup::Missing);
        }
        let pipeline = GraphicsPipeline::new(device, desc)?;
        self.keep(key, (pipeline.uses, &pipeline.vertex, &pipeline.varyings, &pipeline.later, &pipeline.fragment));
        Ok(Lookup::Compiled(pipeline))
    }

    pub fn compute(
        &self,
        device: &Device,
        layout: &PipelineLayout,
        shader: ShaderDesc,
        on_miss: OnMiss,
    ) -> Result<Lookup<ComputePipeline>, Error> {
        let key = key(device, layout, &[Some(shader)], ())?;
        if let Some((uses, code, invocations)) = self.find(key) {
            return Ok(Lookup::Found(Arc::new(ComputePipeline { uses, code, invocations })));
        }
        if on_miss == OnMiss::Fail {
            return Ok(Lookup::Missing);
        }
        let pipeline = ComputePipeline::new(device, layout, shader)?;
        self.keep(key, (pipeline.uses, &pipeline.code, pipeline.invocations));
        Ok(Lookup::Compiled(pipeline))
    }
}
