#![no_main]

dbgkeep_fuzz::text_target!(mir, mir);
