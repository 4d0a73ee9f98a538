//! Redirects the calls that loaded programs and libraries make to the C library, by rewriting their import tables (the
//! GOT). Only the checker does this.

use std::ffi::{CStr, c_char, c_int, c_void};

use super::dual_mapping::page_size;

const DT_NULL: usize = 0;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
/// GLOB_DAT and JUMP_SLOT.
const IMPORT_KINDS: [u32; 2] = if cfg!(target_arch = "x86_64") { [6, 7] } else { [1025, 1026] };

#[repr(C)]
struct Relocation {
    offset: usize,
    info: u64,
    _addend: i64,
}

/// A function's name, and the address of its replacement.
type Replacement<'a> = (&'a CStr, usize);

/// This library's own calls stay as they are, and so do those of libraries that are loaded later.
///
/// # Safety
/// Each replacement must do the job of the function that it is named for.
pub unsafe fn redirect(mut replacements: &[Replacement<'_>]) {
    unsafe extern "C" fn visit(module: *mut libc::dl_phdr_info, _: usize, replacements: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and keeps the module loaded meanwhile.
        unsafe { redirect_in(&*module, *replacements.cast::<&[Replacement<'_>]>()) };
        0
    }
    // SAFETY: `visit` gets the slice that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut replacements).cast()) };
}

unsafe fn redirect_in(module: &libc::dl_phdr_info, replacements: &[Replacement<'_>]) -> Option<()> {
    let base = module.dlpi_addr as usize;
    // SAFETY: the tables are those from which the loader has linked the module, and a slot is one aligned word.
    unsafe {
        let headers = std::slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into());
        let segments = |kind: u32| {
            let of_kind = headers.iter().filter(move |header| header.p_type == kind);
            of_kind.map(|header| base + header.p_vaddr as usize..base + (header.p_vaddr + header.p_memsz) as usize)
        };
        let holds = |address: usize| segments(libc::PT_LOAD).any(|segment| segment.contains(&address));
        if holds(redirect_in as *const () as usize) {
            return None;
        }
        let dynamic = segments(libc::PT_DYNAMIC).next()?.start as *const [usize; 2];
        let value = |tag: usize| {
            let mut entries = (0..).map(|index| *dynamic.add(index)).take_while(|entry| entry[0] != DT_NULL);
            entries.find(|entry| entry[0] == tag).map(|entry| entry[1])
        };
        // The loader adds the base to these entries only where they are writable.
        let table = |tag: usize| value(tag).map(|address| if holds(address) { address } else { base + address });
        let (symbols, names) = (table(DT_SYMTAB)? as *const libc::Elf64_Sym, table(DT_STRTAB)? as *const c_char);
        let page_of = |address: usize| address - address % page_size();
        let read_only = segments(libc::PT_GNU_RELRO).next().map_or(0..0, |part| page_of(part.start)..page_of(part.end));

        for (start, bytes) in [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)] {
            let Some((start, bytes)) = table(start).zip(value(bytes)) else { continue };
            let relocations = std::slice::from_raw_parts(start as *const Relocation, bytes / size_of::<Relocation>());
            for relocation in relocations.iter().filter(|each| IMPORT_KINDS.contains(&(each.info as u32))) {
                let symbol = &*symbols.add((relocation.info >> 32) as usize);
                let name = names.add(symbol.st_name as usize);
                // With a value, the module defines the function or stands in for it, and our own calls may go there.
                let is_named = |wanted: &CStr| symbol.st_value == 0 && libc::strcmp(name, wanted.as_ptr()) == 0;
                let Some(&(_, replacement)) = replacements.iter().find(|(wanted, _)| is_named(wanted)) else {
                    continue;
                };
                let slot = base + relocation.offset;
                let protect = |access| {
                    !read_only.contains(&slot) || libc::mprotect(page_of(slot) as *mut _, page_size(), access) == 0
                };
                if protect(libc::PROT_READ | libc::PROT_WRITE) {
                    (slot as *mut usize).write_volatile(replacement);
                    protect(libc::PROT_READ);
                }
            }
        }
    }
    Some(())
}
