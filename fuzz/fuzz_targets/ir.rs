#![no_main]

dbgkeep_fuzz::text_target!(ir, ir);
