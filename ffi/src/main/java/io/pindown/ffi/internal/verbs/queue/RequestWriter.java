package io.pindown.ffi.internal.verbs.queue;

import static io.pindown.ffi.internal.verbs.call.NativeMemory.putInt;
import static io.pindown.ffi.internal.verbs.call.NativeMemory.putLong;

import io.pindown.ffi.internal.generated.verbs.ibv_recv_wr;
import io.pindown.ffi.internal.generated.verbs.ibv_sge;
import io.pindown.ffi.internal.verbs.device.PortAttributes;
import io.pindown.spi.Work;

/** Writes scatter-gather lists and receive requests into native memory. */
final class RequestWriter {
  private static final long ENTRY_SIZE = ibv_sge.sizeof();
  private static final long ENTRY_ADDRESS = ibv_sge.addr$offset();
  private static final long ENTRY_LENGTH = ibv_sge.length$offset();
  private static final long ENTRY_KEY = ibv_sge.lkey$offset();

  private static final long RECEIVE_SIZE = ibv_recv_wr.sizeof();
  private static final long RECEIVE_ID = ibv_recv_wr.wr_id$offset();
  private static final long RECEIVE_LIST = ibv_recv_wr.sg_list$offset();
  private static final long RECEIVE_ENTRIES = ibv_recv_wr.num_sge$offset();

  private RequestWriter() {}

  static long listSize(int buffers) {
    return buffers * ENTRY_SIZE;
  }

  /** Returns the size of an {@code ibv_recv_wr} that is followed by its list. */
  static long receiveSize(int buffers) {
    return RECEIVE_SIZE + listSize(buffers);
  }

  /** Writes the work's buffers as a list with room for {@code most}, and returns their number. */
  static int writeList(Work work, long list, int most, boolean receive) {
    int buffers = work.buffers();
    if (buffers == 1) {
      writeEntry(work, 0, list, receive);
      return 1;
    }
    if (buffers > most) {
      throw new IllegalArgumentException(buffers + " buffers are above the limit of " + most);
    }
    for (int index = 0; index < buffers; index++) {
      writeEntry(work, index, list + listSize(index), receive);
    }
    return buffers;
  }

  /** Returns what a request points to. irdma reads one entry of any list, even an empty one. */
  static long listOrNull(long list, int entries) {
    return entries == 0 ? 0 : list;
  }

  /** Writes a list of one entry. */
  static void writeEntry(long entry, long address, int length, int key) {
    putLong(entry, ENTRY_ADDRESS, address);
    putInt(entry, ENTRY_LENGTH, length);
    putInt(entry, ENTRY_KEY, key);
  }

  /** Writes a receive request into zeroed or reused memory of {@link #receiveSize}. */
  static void writeReceive(Work work, long requestId, long request, QueueDomain domain) {
    long list = request + RECEIVE_SIZE;
    int entries = writeList(work, list, domain.maxBuffers(), true);
    if (entries == 0 && domain.device().limits().softIwarp()) {
      // Its provider refuses a receive that has no buffer.
      writeEntry(list, 0, 0, 0);
      entries = 1;
    }
    putInt(request, RECEIVE_ENTRIES, entries);
    putLong(request, RECEIVE_LIST, listOrNull(list, entries));
    putLong(request, RECEIVE_ID, requestId);
  }

  private static void writeEntry(Work work, int index, long entry, boolean receive) {
    // Only a receive's buffer can be longer, and no message fills it.
    long length = work.length(index);
    int fitted = (int) (receive ? Math.min(length, PortAttributes.MAX_MESSAGE) : length);
    putLong(entry, ENTRY_ADDRESS, work.address(index));
    putInt(entry, ENTRY_LENGTH, fitted);
    putInt(entry, ENTRY_KEY, (int) work.key(index));
  }
}
