package io.pindown.ffi.internal.verbs.queue;

import static io.pindown.ffi.internal.verbs.call.NativeMemory.getInt;
import static io.pindown.ffi.internal.verbs.call.NativeMemory.getLong;

import io.pindown.ffi.internal.generated.verbs.ibv_wc;
import io.pindown.ffi.internal.generated.verbs.verbs_h;

/**
 * Reads an {@code ibv_wc} at an address. After a failure only its id, status and queue pair number
 * are valid.
 */
final class NativeCompletion {
  static final long SIZE = ibv_wc.sizeof();

  static final long ID = ibv_wc.wr_id$offset();
  static final long STATUS = ibv_wc.status$offset();
  private static final long OPCODE = ibv_wc.opcode$offset();
  private static final long BYTES = ibv_wc.byte_len$offset();
  private static final long IMMEDIATE = ibv_wc.imm_data$offset();
  private static final long QUEUE_PAIR = ibv_wc.qp_num$offset();
  private static final long FLAGS = ibv_wc.wc_flags$offset();

  private static final long INVALIDATED = ibv_wc.invalidated_rkey$offset();

  private NativeCompletion() {}

  static long requestId(long completion) {
    return getLong(completion, ID);
  }

  static int status(long completion) {
    return getInt(completion, STATUS);
  }

  static int queuePairNumber(long completion) {
    return getInt(completion, QUEUE_PAIR);
  }

  /**
   * Returns the bytes that a receive took. If a write with immediate data ended it, the length
   * field describes that write, and the receive's buffers are untouched.
   */
  static long receivedBytes(long completion) {
    return getInt(completion, OPCODE) == verbs_h.IBV_WC_RECV_RDMA_WITH_IMM()
        ? 0
        : Integer.toUnsignedLong(getInt(completion, BYTES));
  }

  /** Returns whether a receive's message asked to end a key. */
  static boolean invalidates(long completion) {
    return (getInt(completion, FLAGS) & verbs_h.IBV_WC_WITH_INV()) != 0;
  }

  static long invalidatedKey(long completion) {
    return Integer.toUnsignedLong(getInt(completion, INVALIDATED));
  }

  static boolean hasImmediate(long completion) {
    return (getInt(completion, FLAGS) & verbs_h.IBV_WC_WITH_IMM()) != 0;
  }

  static int immediate(long completion) {
    return hasImmediate(completion) ? SendBatch.bigEndian(getInt(completion, IMMEDIATE)) : 0;
  }
}
