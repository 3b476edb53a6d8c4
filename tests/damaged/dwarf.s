# Macros with which a test writes DWARF 5 for x86-64, one entry a line. `end` closes the children.

.macro abbreviation code, tag, has_children, attributes:vararg
  .uleb128 \code, \tag
  .byte \has_children
  .uleb128 \attributes, 0, 0
.endm

# Attributes, then forms.
location = 0x02; name = 0x03; byte_size = 0x0b; stmt_list = 0x10; low_pc = 0x11; high_pc = 0x12
const_value = 0x1c; lower_bound = 0x22; upper_bound = 0x2f; abstract_origin = 0x31
member_location = 0x38; decl_file = 0x3a; encoding = 0x3e; type = 0x49; ranges = 0x55
linkage_name = 0x6e
addr = 0x01; block1 = 0x0a; data1 = 0x0b; strp = 0x0e; udata = 0x0f; ref4 = 0x13; data4 = 0x06
sec_offset = 0x17; exprloc = 0x18

.section .debug_abbrev
abbreviation 1, 0x11, 1, low_pc, addr, high_pc, data4, stmt_list, sec_offset
abbreviation 2, 0x2e, 1, linkage_name, strp, name, strp, low_pc, addr, high_pc, data4, decl_file, data1
abbreviation 3, 0x34, 0, name, strp, type, ref4, location, exprloc
abbreviation 4, 0x34, 0, name, strp, type, ref4, location, sec_offset
abbreviation 5, 0x24, 0, encoding, data1, byte_size, data1
abbreviation 6, 0x0b, 1, low_pc, addr, high_pc, data4
abbreviation 7, 0x0b, 1, ranges, sec_offset
abbreviation 8, 0x13, 1, byte_size, udata
abbreviation 9, 0x0d, 0, name, strp, type, ref4, member_location, exprloc
abbreviation 10, 0x1d, 1, abstract_origin, ref4, low_pc, addr, high_pc, data4
abbreviation 11, 0x2e, 1, name, strp, decl_file, data1
abbreviation 12, 0x01, 1, type, ref4
abbreviation 13, 0x21, 0, lower_bound, udata, upper_bound, udata
abbreviation 14, 0x04, 1, byte_size, data1
abbreviation 15, 0x28, 0, name, strp, const_value, block1
abbreviation 16, 0x4b, 0, type, ref4

.macro string text
  .pushsection .debug_str
  .Lstring\@: .asciz "\text"
  .popsection
  .long .Lstring\@
.endm

.macro expression bytes:vararg
  .uleb128 .Lend\@ - .Lstart\@
  .Lstart\@: .byte \bytes
  .Lend\@:
.endm

.macro unit
  .section .debug_info
  8: .long 9f - . - 4
  .byte 5, 0, 1, 8
  .long .debug_abbrev
  .byte 1; .quad .text; .long code_bytes, .debug_line
.endm
.macro end_unit
  .byte 0
  9:
.endm
.macro end
  .byte 0
.endm
.macro function symbol=f, start=0, size=code_bytes
  .byte 2; .long \symbol, f; .quad .text + \start; .long \size; .byte 1
.endm
.macro abstract_function
  .byte 11; .long f; .byte 1
.endm
.macro inlined origin, start, size
  .byte 10; .long \origin - 8b; .quad .text + \start; .long \size
.endm
.macro block start, size
  .byte 6; .quad .text + \start; .long \size
.endm
.macro block_at list
  .byte 7; .long \list
.endm
# By default it is in `rax`.
.macro variable text, of, bytes:vararg=0x50
  .byte 3; string \text; .long \of - 8b; expression \bytes
.endm
.macro variable_at label, of, list
  .byte 4; .long \label, \of - 8b, \list
.endm
.macro integer
  .byte 5, 5, 4
.endm
.macro structure size
  .byte 8; .uleb128 \size
.endm
.macro member text, of, offset
  .byte 9; string \text; .long \of - 8b; expression 0x23, \offset
.endm
.macro array of, first, last
  .byte 12; .long \of - 8b; .byte 13; .uleb128 \first, \last; end
.endm
.macro enumeration size
  .byte 14, \size
.endm
.macro enumerator text, bytes:vararg
  .byte 15; string \text; expression \bytes
.endm
.macro immutable of
  .byte 16; .long \of - 8b
.endm

.section .debug_str
f: .asciz "f"
.file 1 "a.c"
.text
