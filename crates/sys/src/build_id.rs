//! The hash that the linker gave this build of the library.

use std::ffi::{c_int, c_void};

const NOTE_HEADER_BYTES: usize = 12;
const NT_GNU_BUILD_ID: usize = 3;

pub fn build_id() -> Option<&'static [u8]> {
    let mut found: Option<&'static [u8]> = None;
    // SAFETY: `visit` is given the pointer that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

/// Stops at the loaded object that holds this function.
unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the loader describes an object whose headers and notes are mapped, and ours is never unloaded.
    unsafe {
        let object = &*object;
        let segments = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        let of_kind = |kind| {
            let segments = segments.iter().filter(move |segment| segment.p_type == kind);
            segments.map(|segment| (object.dlpi_addr.wrapping_add(segment.p_vaddr) as usize, segment.p_memsz as usize))
        };
        let own = (visit as *const ()).addr();
        if !of_kind(libc::PT_LOAD).any(|(start, len)| own.wrapping_sub(start) < len) {
            return 0;
        }
        let mut notes = of_kind(libc::PT_NOTE).map(|(start, len)| std::slice::from_raw_parts(start as *const u8, len));
        *found.cast::<Option<&'static [u8]>>() = notes.find_map(id_among);
    }
    1
}

fn id_among(mut notes: &[u8]) -> Option<&[u8]> {
    loop {
        let (header, rest) = notes.split_at_checked(NOTE_HEADER_BYTES)?;
        let [name_len, len, kind] = bytemuck::pod_read_unaligned::<[u32; 3]>(header).map(|word| word as usize);
        let (name, rest) = rest.split_at_checked(name_len.next_multiple_of(4))?;
        if kind == NT_GNU_BUILD_ID && name == b"GNU\0" {
            return rest.get(..len);
        }
        notes = rest.get(len.next_multiple_of(4)..)?;
    }
}
