//! The C boundary: handles, arrays, `pNext` chains, two-call enumeration and the panic guard.
//!
//! A handle is the address of its object, so an entry point takes `&Buffer` where C passes a `VkBuffer`, and
//! `Option<&Buffer>` where that may be null.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use ash::vk::{self, Handle, TaggedStructure};
use parking_lot::Mutex;

const _: () = assert!(size_of::<usize>() == size_of::<u64>(), "handles are passed as references");

/// Any code but `VK_SUCCESS` is an `Err`, even one such as `VK_TIMEOUT` that is no error.
pub type Result<T = ()> = std::result::Result<T, vk::Result>;

/// The application's allocation callbacks, which a driver may ignore.
pub type Allocator = *const c_void;

/// The name and address of an entry point.
pub type EntryPoint = (&'static str, *const ());

/// Defines functions, and the module's `ENTRY_POINTS`: for each, a C function that calls it under [`guard`].
macro_rules! entry_points {
    ($($(#[$meta:meta])* fn $name:ident($($arg:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {
        $(
            $(#[$meta])*
            #[allow(non_snake_case, clippy::too_many_arguments, reason = "Vulkan's names and signatures")]
            pub unsafe fn $name($($arg: $ty),*) $(-> $result)? $body
        )*

        pub const ENTRY_POINTS: &[$crate::ffi::EntryPoint] = &[$({
            #[allow(unused_parens, reason = "without a result, they are the unit type")]
            unsafe extern "system" fn guarded($($arg: $ty),*) -> <($($result)?) as $crate::ffi::Outcome>::Raw {
                $crate::ffi::guard(move || $name($($arg),*))
            }
            (stringify!($name), guarded as *const ())
        }),*];
    };
}
pub(crate) use entry_points;

/// What an entry point returns, and how C sees that.
pub trait Outcome {
    type Raw;
    const AFTER_PANIC: Self::Raw;
    fn raw(self) -> Self::Raw;
}

impl Outcome for Result {
    type Raw = vk::Result;
    const AFTER_PANIC: vk::Result = vk::Result::ERROR_UNKNOWN;

    fn raw(self) -> vk::Result {
        self.err().unwrap_or(vk::Result::SUCCESS)
    }
}

macro_rules! plain_outcomes {
    ($($ty:ty = $after_panic:expr),*) => {$(
        impl Outcome for $ty {
            type Raw = $ty;
            const AFTER_PANIC: $ty = $after_panic;

            fn raw(self) -> $ty {
                self
            }
        }
    )*};
}
plain_outcomes!(() = (), u32 = 0, u64 = 0, *const () = std::ptr::null());

/// Keeps the caller's floating-point mode out, and a panic from crossing into C. The panic hook has already printed its
/// message.
#[inline]
pub fn guard<T: Outcome>(call: impl FnOnce() -> T) -> T::Raw {
    let _mode = cranepipe_render::DefaultFloatMode::enter();
    catch_unwind(AssertUnwindSafe(call)).map_or(T::AFTER_PANIC, T::raw)
}

/// The first field of a dispatchable object, which the loader overwrites.
#[repr(transparent)]
pub struct LoaderData(std::sync::atomic::AtomicUsize);

impl Default for LoaderData {
    fn default() -> LoaderData {
        const ICD_LOADER_MAGIC: usize = 0x01CD_C0DE;
        LoaderData(ICD_LOADER_MAGIC.into())
    }
}

/// What the application stored with an object, by slot. It lies right before the object.
#[derive(Default)]
#[repr(align(16))]
pub struct PrivateData(pub Mutex<Vec<(u64, u64)>>);

impl PrivateData {
    pub unsafe fn of<'a>(handle: u64) -> &'a PrivateData {
        &*(handle as *const PrivateData).sub(1)
    }
}

#[repr(C)]
struct Boxed<T>(PrivateData, T);

/// An object that has a handle.
#[repr(transparent)]
pub struct Owned<T>(NonNull<T>);

// SAFETY: it owns its object, like a `Box`.
unsafe impl<T: Send> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Owned<T> {}

impl<T> Owned<T> {
    pub fn new(object: T) -> Owned<T> {
        const { assert!(align_of::<T>() <= align_of::<PrivateData>(), "no padding may follow the private data") };
        let boxed = NonNull::from(Box::leak(Box::new(Boxed(PrivateData::default(), object))));
        // SAFETY: the object follows its private data in the same allocation.
        Owned(unsafe { boxed.cast::<PrivateData>().add(1).cast() })
    }

    /// The handle, which stays owned here.
    pub fn handle<H: Handle>(&self) -> H {
        H::from_raw(self.0.as_ptr() as u64)
    }

    /// The handle, which the application now owns.
    pub fn release<H: Handle>(self) -> H {
        std::mem::ManuallyDrop::new(self).handle()
    }
}

impl<T> std::ops::Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the object lives until this is dropped.
        unsafe { self.0.as_ref() }
    }
}

impl<T> std::ops::DerefMut for Owned<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above; Vulkan has the application synchronize access to objects that change.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this undoes `Owned::new`.
        drop(unsafe { Box::from_raw(self.0.cast::<PrivateData>().sub(1).cast::<Boxed<T>>().as_ptr()) });
    }
}

/// Where an entry point puts the handle of a new object.
#[repr(transparent)]
pub struct Out<'a, T>(&'a mut MaybeUninit<Option<Owned<T>>>);

impl<T> Out<'_, T> {
    pub fn put(self, object: Result<T>) -> Result {
        self.0.write(None);
        self.0.write(Some(Owned::new(object.and_then(if_memory_lasts)?)));
        Ok(())
    }
}

/// Drops a new object if host memory has run out.
pub fn if_memory_lasts<T>(object: T) -> Result<T> {
    cranepipe_render::reserve::check().map(|()| object).map_err(failed)
}

/// A handle inside a structure or an array.
pub trait Object: Handle + Copy {
    type Target;

    unsafe fn optional<'a>(self) -> Option<&'a Self::Target> {
        (self.as_raw() as *const Self::Target).as_ref()
    }

    unsafe fn get<'a>(self) -> &'a Self::Target {
        self.optional().expect("a handle is null")
    }

    unsafe fn get_mut<'a>(self) -> &'a mut Self::Target {
        (self.as_raw() as *mut Self::Target).as_mut().expect("a handle is null")
    }
}

/// An array that C passes as a count and a pointer, which may be null.
pub unsafe fn array<'a, T>(count: u32, first: *const T) -> &'a [T] {
    if first.is_null() || count == 0 { &[] } else { std::slice::from_raw_parts(first, count as usize) }
}

pub unsafe fn array_mut<'a, T>(count: u32, first: *mut T) -> &'a mut [T] {
    if first.is_null() || count == 0 { &mut [] } else { std::slice::from_raw_parts_mut(first, count as usize) }
}

pub unsafe fn bytes<'a>(size: usize, first: *const c_void) -> &'a [u8] {
    if first.is_null() { &[] } else { std::slice::from_raw_parts(first.cast(), size) }
}

/// The structures that extend one.
pub struct Chain<'a>(*mut vk::BaseOutStructure<'a>, PhantomData<&'a ()>);

impl<'a> Chain<'a> {
    pub unsafe fn of<T: TaggedStructure>(first: &'a T) -> Chain<'a> {
        Chain((*std::ptr::from_ref(first).cast::<vk::BaseOutStructure>()).p_next, PhantomData)
    }
}

impl<'a> Iterator for Chain<'a> {
    type Item = (vk::StructureType, *mut vk::BaseOutStructure<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let structure = self.0;
        // SAFETY: whoever made the chain vouched for its links.
        let &vk::BaseOutStructure { s_type, p_next, .. } = unsafe { structure.as_ref() }?;
        self.0 = p_next;
        Some((s_type, structure))
    }
}

/// The structure of type `T` in the chain of `first`.
pub unsafe fn find<T: TaggedStructure>(first: &impl TaggedStructure) -> Option<&T> {
    Chain::of(first).find(|link| link.0 == T::STRUCTURE_TYPE).map(|link| &*link.1.cast())
}

pub unsafe fn find_mut<T: TaggedStructure>(first: &mut impl TaggedStructure) -> Option<&mut T> {
    Chain::of(first).find(|link| link.0 == T::STRUCTURE_TYPE).map(|link| &mut *link.1.cast())
}

/// Tells the number of items, or has `write` fill as many elements as there is room for.
pub unsafe fn enumerate_with<I, T>(items: &[I], count: &mut u32, out: *mut T, write: impl Fn(&I, &mut T)) -> Result {
    *count = if out.is_null() { items.len() as u32 } else { (*count).min(items.len() as u32) };
    items.iter().zip(array_mut(*count, out)).for_each(|(item, element)| write(item, element));
    if (*count as usize) < items.len() { Err(vk::Result::INCOMPLETE) } else { Ok(()) }
}

pub unsafe fn enumerate<T: Copy>(items: &[T], count: &mut u32, out: *mut T) -> Result {
    enumerate_with(items, count, out, |item, element| *element = *item)
}

/// Names the cause of an error on standard error, and gives the code to return.
pub fn complain(code: vk::Result, cause: impl std::fmt::Display) -> vk::Result {
    crate::messages::report(&cause);
    code
}

/// The code for an error of the device, whose cause is named on standard error.
pub fn failed(error: impl Into<cranepipe_render::Error>) -> vk::Result {
    use cranepipe_render::Error;
    match error.into() {
        Error::OutOfMemory => vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
        Error::OutOfHostMemory => vk::Result::ERROR_OUT_OF_HOST_MEMORY,
        lost @ Error::DeviceLost(_) => complain(vk::Result::ERROR_DEVICE_LOST, lost),
        other => complain(vk::Result::ERROR_UNKNOWN, other),
    }
}

/// The variant for a Vulkan value, from a list in Vulkan's order. A value past the list gives its first.
pub fn listed<T: Copy>(variants: &[T], value: i32) -> T {
    *variants.get(value as usize).unwrap_or(&variants[0])
}

/// Objects that are freed one by one or all together.
pub struct Pool<T>(rustc_hash::FxHashMap<u64, Owned<T>>);

impl<T> Default for Pool<T> {
    fn default() -> Pool<T> {
        Pool(Default::default())
    }
}

impl<T> Pool<T> {
    /// Makes an object for each handle, or else none, and leaves them all null.
    pub fn allocate<H: Handle + Copy>(&mut self, out: &mut [H], mut make: impl FnMut(usize) -> Result<T>) -> Result {
        out.fill(H::from_raw(0));
        self.0.try_reserve(out.len()).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        let outcome = out.iter_mut().enumerate().try_for_each(|(index, handle)| {
            let object = Owned::new(make(index).and_then(if_memory_lasts)?);
            *handle = object.handle();
            self.0.insert(handle.as_raw(), object);
            Ok(())
        });
        outcome.inspect_err(|_| {
            self.free(out);
            out.fill(H::from_raw(0));
        })
    }

    pub fn free<H: Handle + Copy>(&mut self, handles: &[H]) {
        handles.iter().for_each(|handle| drop(self.0.remove(&handle.as_raw())));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn objects(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut().map(|object| &mut **object)
    }
}
