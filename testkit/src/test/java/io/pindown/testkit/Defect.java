package io.pindown.testkit;

/** One way to break a driver, and the rule that must catch it. */
enum Defect {
  // No defects: these drivers must pass.
  NONE(0, ""),
  DECLARED_DISORDER(0, ""),

  // Of a model: see BrokenModel.
  SWAPPED_BYTE_ORDER(1, "where nothing is pinned"),
  BUS_ADDRESS_OF_32_BITS(1, "Smallest layout"),
  LAST_ENTRY_REPEATS_THE_FIRST(1, "Smallest layout"),
  IOVA_IGNORED(2, "ACCESS_DENIED"),
  UNDECLARED_PAGE_SIZE(3, "does not declare"),
  COMMAND_LENGTH_OF_32_BITS(4, "ACCESS_DENIED"),
  WIDENED_RIGHT(5, "A write by a key for REMOTE_READ must fail"),
  BOUNDS_ROUNDED_TO_PAGES(6, "at offset -1"),
  KEY_SURVIVES_CLOSE(7, "by a closed key"),
  KEY_REUSED_AT_ONCE(7, "by the key of the region before"),
  KEY_RETURNS_AFTER_256(42, "Use 256 of a pooled buffer has the key of use 0"),
  DOMAIN_IGNORED(8, "another domain"),
  SLOT_NEVER_RETURNED(11, "came back"),
  PIECES_END_INSIDE_A_PAGE(19, "entry 15072 "),
  PIECES_ROUNDED_UP_TO_A_PAGE(19, "entry 15073 "),
  FIRST_BREAK_UNCHECKED(20, "pages of 8192 bytes"),

  // Of a device: see BrokenDevice.
  PIN_LENGTH_OF_32_BITS(4, "must fail, but succeeded"),
  SAME_RANGE_SHARES_A_KEY(9, "share a key"),
  READ_ONLY_ACCEPTED_FOR_WRITING(10, "must fail, but succeeded"),
  LEAK_ON_FAILURE(12, "Failed registrations"),
  RESULT_KEPT_IN_A_SHARED_FIELD(13, "With 4 threads"),
  RELAXED_ORDERING_REFUSED(14, "EINVAL"),
  NO_FORK_PROTECTION(17, "an old kernel forked"),
  FORK_ADVICE_UNCOUNTED(17, "an old kernel forked"),
  HUGE_PAGE_COPIED_AFTER_ITS_PIN(18, "first written after"),

  // Of memory windows: see BrokenKeys.
  WINDOW_OPENS_ITS_REGISTRATION(40, "before, by the key of a pooled buffer must fail"),
  WINDOW_ALWAYS_READABLE(40, "A read without the right"),
  WINDOW_LASTS_UNTIL_DEREGISTERED(41, "has a receive posted must fail"),
  REVOKING_ENDS_EVERY_WINDOW(41, "the neighbour of a pooled buffer"),
  OLD_BYTES_COPIED_BACK(42, "A new buffer, as a peer reads it"),
  WINDOW_LIMIT_NOT_NAMED(43, "must name its limit"),

  // Of a queue and the device around it: see BrokenQueue and BrokenQueueDevice.
  RECEIVE_REPORTS_ITS_BUFFER(15, "receive 1 is 64"),
  FAILURE_REPORTED_AS_SUCCESS(16, "must fail, but succeeded"),
  WORK_VIEW_KEPT(21, "has not come|does not fit its receive"),
  INLINE_DATA_CUT_SHORT(21, "The target of operation"),
  RECEIVE_BEFORE_CONNECT_LOST(21, "operation 1, of|does not fit its receive"),
  WRITE_OVERTAKES_READ(22, "posted before a write"),
  SEND_OVERTAKES_WRITE(22, "once the send after it has arrived"),
  SERVES_ZERO_READS(23, "has not come"),
  READS_BEYOND_SIXTEEN_LOST(23, "has not come"),
  FAILURE_THROWN_FROM_POLL(24, "The work of .* failed|DISCONNECTED has come"),
  CLOSED_CONNECTION_STILL_REPORTED(24, "work was flushed"),
  NEVER_SIGNALS(25, "Message 1 did not wake"),
  SIGNALS_ONCE(25, "did not wake"),
  OPERAND_BYTES_SWAPPED(26, "After adding"),
  COMPARE_AND_SWAP_EXCHANGED(26, "a compare-and-swap that expects it"),
  ATOMIC_RIGHT_UNCHECKED(26, "without REMOTE_ATOMIC"),
  IMMEDIATE_BYTES_SWAPPED(27, "The immediate data of a send"),
  IMMEDIATE_ZERO_DROPPED(27, "should be OptionalInt\\[0]"),
  WRITE_TAKEN_FOR_A_MESSAGE(27, "that a write ended is 16, and should be 0"),
  BUFFERS_REVERSED(28, "A message of 4 regions"),
  EMPTY_SEND_SKIPPED(28, "TIMEOUT"),
  SHARED_RECEIVE_NAMES_ONE_CONNECTION(29, "that a shared receive names"),
  SHARED_RECEIVES_NOT_CANCELLED(29, "after an arena closed under another"),
  HEARTBEAT_IS_A_SEND(30, "nothing but heartbeats"),
  FOREIGN_ADDRESS_ACCEPTED(31, "another driver's address must fail"),
  LATE_COPY_BY_CPU(32, "after its arena closed and the queue was polled"),
  WRITE_UNDER_WAY_GOES_ON(33, "write landed after"),
  READ_UNDER_WAY_GOES_ON(33, "read what was stored after"),
  REVOCATION_BREAKS_ALL_CONNECTIONS(33, "on another connection"),
  RECEIVE_COPIED_TO_THE_IOVA(34, "1 bytes at an IOVA"),
  TOP_BIT_OF_A_LENGTH_LOST(35, "A receive of 2147483648 bytes failed"),
  PORTS_COUNTED_FROM_ZERO(36, "counted from 1"),
  PORT_EVENTS_DROPPED(36, "PORT_DOWN has not come"),
  LOSS_NOT_REPORTED(37, "DEVICE_LOST has not come"),
  DMA_BUF_OFFSET_DROPPED(38, "ACCESS_DENIED"),
  SHORT_SOURCE_COPIED_AT_POST(39, "behind a read into its buffer"),
  READ_REPORTED_AT_ITS_POST(44, "A read into a confined arena, when its post returned"),
  WRITE_REPORTED_AT_ITS_POST(44, "A write from a confined arena, after that closed");

  final int rule;

  /** A pattern that the report must have, so that the rule fails for this defect's own reason. */
  final String symptom;

  Defect(int rule, String symptom) {
    this.rule = rule;
    this.symptom = symptom;
  }

  boolean isOfAQueue() {
    return rule == 0 || compareTo(RECEIVE_REPORTS_ITS_BUFFER) >= 0;
  }

  /** Returns whether the kit can see this only by waiting in vain. */
  boolean hangs() {
    return symptom.matches(".*(has not come|did not wake|TIMEOUT).*");
  }
}
