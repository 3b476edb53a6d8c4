//! Generated programs that each showed a way to a wrong value, or to a false finding of one.

use crate::wrong_values::{C, CPP, Language, RUST, admit};

#[test]
fn a_pointer_to_a_global_whose_store_was_removed_is_not_given_back() {
    admit(&C, 9117..9118);
}

#[test]
fn a_new_stop_shows_no_global_whose_store_was_removed() {
    admit(&C, 100241..100242);
}

#[test]
fn no_stop_is_added_where_a_global_that_was_shrunk_or_split_is_stale() {
    admit(&C, 100181..100182);
    admit(&C, 140165..140166);
}

#[test]
fn a_new_stop_shows_no_array_whose_filling_was_removed() {
    admit(&C, 110245..110246);
}

#[test]
fn two_inlined_calls_on_one_line_are_not_held_against_each_other() {
    // This program has `f(f(x))`, and the code of the two calls is interleaved.
    admit(&CPP, 20001..20002);
}

#[test]
fn the_target_of_an_implicit_pointer_has_an_entry_even_without_a_location() {
    admit(&CPP, 9107..9108);
}

#[test]
fn a_wide_value_that_the_compiler_converts_from_one_bit_is_not_masked() {
    admit(&CPP, 60070..60071);
}

#[test]
fn a_line_after_a_loop_gets_no_stop_in_front_of_it() {
    admit(&CPP, 60135..60136);
}

#[test]
fn a_new_stop_shows_no_register_that_is_ahead_of_the_source() {
    admit(&CPP, 100002..100003);
}

#[test]
fn a_new_stop_shows_no_pointer_to_a_store_that_is_yet_to_be_made() {
    admit(&C, 100030..100031);
}

#[test]
fn a_new_stop_shows_no_spill_slot_that_is_not_proved() {
    admit(&C, 100083..100084);
}

#[test]
fn a_new_stop_shows_no_local_whose_store_went_with_its_branch() {
    admit(&CPP, 100102..100103);
}

#[test]
fn a_new_call_site_uncovers_no_entry_value_that_outlived_an_assignment() {
    admit(&CPP, 100066..100067);
}

#[test]
fn a_new_stop_shows_no_global_array_whose_store_at_some_index_was_removed() {
    admit(&CPP, 120158..120159);
}

#[test]
fn a_pointer_to_a_local_that_no_callee_sees_needs_its_stores() {
    admit(&RUST, 30016..30017);
}

#[test]
fn a_merged_call_is_not_held_against_one_that_another_caller_led_to() {
    admit(&RUST, 30133..30134);
}

#[test]
fn two_loops_with_one_header_in_the_code_are_not_taken_for_one() {
    admit(&RUST, 40184..40185);
}

#[test]
fn a_call_through_a_frame_without_a_line_is_not_held_against_another() {
    admit(&C, 40111..40112);
}

#[test]
fn a_pointer_that_the_compiler_describes_by_a_length_is_withdrawn() {
    admit(&RUST, 50174..50175);
}

#[test]
fn a_call_that_was_hoisted_out_of_a_first_iteration_is_counted() {
    admit(&RUST, 60199..60200);
}

#[test]
fn the_address_of_a_captured_variable_is_not_taken_for_its_value() {
    admit(&RUST, 80197..80198);
}

#[test]
fn a_merged_call_does_not_bring_memory_up_to_date() {
    admit(&RUST, 100063..100064);
}

#[test]
fn a_store_after_a_loop_is_not_held_against_its_last_iteration() {
    admit(&RUST, 100065..100066);
}

#[test]
fn code_that_was_hoisted_over_a_loop_does_not_show_the_values_of_skipping_it() {
    admit(&RUST, 120081..120082);
}

#[test]
fn code_that_was_sunk_below_a_loop_does_not_show_the_values_from_before_it() {
    admit(&RUST, 130027..130028);
}

#[test]
fn a_call_that_lost_its_line_does_not_shift_the_later_ones() {
    admit(&RUST, 100149..100150);
}

#[test]
fn a_line_in_two_pieces_does_not_make_up_for_a_skipped_visit() {
    admit(&RUST, 100155..100156);
    admit(&RUST, 100200..100201);
}

#[test]
fn a_line_that_was_hoisted_over_a_loop_does_not_shift_its_visits() {
    admit(&RUST, 150140..150141);
    admit(&RUST, 160148..160149);
}

#[test]
fn the_last_line_of_a_loop_gets_no_stop_in_front_of_its_calls() {
    admit(&C, 160120..160121);
}

#[test]
fn a_removed_pointer_is_not_given_back_where_the_caller_lost_its_store() {
    admit(&Language { level: "3", ..RUST }, 170048..170049);
}

#[test]
fn a_new_stop_without_a_line_takes_no_spill_slot_for_a_home() {
    admit(&Language { level: "s", ..RUST }, 171044..171045);
}

#[test]
fn a_call_that_has_lost_its_pointer_does_not_bring_memory_up_to_date() {
    admit(&Language { level: "3", ..RUST }, 180111..180112);
}

#[test]
fn a_load_is_not_taken_for_one_that_a_removed_store_was_forwarded_to() {
    admit(&Language { level: "3", ..C }, 180062..180063);
}

#[test]
fn the_end_of_an_arm_gets_no_stop_in_front_of_its_merged_calls() {
    admit(&Language { level: "3", ..C }, 180160..180161);
}

#[test]
fn a_loop_whose_test_stays_at_its_top_is_not_taken_for_a_rotated_one() {
    admit(&Language { level: "z", ..C }, 191039..191040);
    admit(&Language { level: "z", ..RUST }, 191071..191072);
}

#[test]
fn the_last_line_of_a_body_gets_no_stop_behind_the_step() {
    admit(&Language { level: "z", ..C }, 191002..191003);
}

#[test]
fn a_loop_with_two_entries_keeps_the_condition_of_neither() {
    admit(
        &Language {
            compiler: "clang-19 -g -w",
            ..C
        },
        192067..192068,
    );
}

#[test]
fn an_implicit_pointer_lasts_through_a_call_only_if_its_target_is_proved_there() {
    admit(
        &Language {
            compiler: "clang-16 -g -w",
            ..C
        },
        195031..195032,
    );
}

#[test]
fn a_new_stop_without_a_line_shows_no_reference_whose_store_was_removed() {
    admit(&Language { level: "3", ..CPP }, 190018..190019);
}

#[test]
fn a_loop_that_was_rotated_twice_is_not_taken_for_an_unrotated_one() {
    admit(&Language { level: "s", ..C }, 196184..196185);
}

#[test]
fn an_argument_whose_register_a_loop_reuses_is_not_taken_for_passed() {
    admit(&Language { level: "1", ..C }, 198088..198089);
}

#[test]
fn a_store_that_two_arms_share_is_not_taken_for_that_of_one() {
    admit(&Language { level: "3", ..RUST }, 201026..201027);
}

#[test]
fn a_line_that_skips_visits_may_be_at_one_that_was_not_recorded() {
    admit(&Language { level: "3", ..RUST }, 211193..211194);
}
