package io.pindown.ffi.internal.verbs.cm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.ffi.internal.generated.rdmacm.rdma_cm_event;
import io.pindown.ffi.internal.generated.rdmacm.rdma_conn_param;
import io.pindown.ffi.internal.generated.rdmacm.rdmacm_h;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A copy of an {@code rdma_cm_event}.
 *
 * @param type the {@code rdma_cm_event_type}
 * @param status a negated errno, or InfiniBand's reason for a rejection
 * @param data the peer's private data
 * @param reads how many of our reads the peer serves at once
 * @param served how many of its own it may have under way
 * @param request the new identifier, if this is a request to a listener
 */
@SuppressWarnings("ArrayRecordComponent") // Events are never compared.
record CmEvent(int type, int status, byte[] data, int reads, int served, @Nullable CmId request) {
  private static final int NO_SUCH_SERVICE = 8;
  private static final int REJECTED_BY_APPLICATION = 28;

  static CmEvent copyOf(MemorySegment event, @Nullable CmId request) {
    MemorySegment terms = rdma_cm_event.param.conn(rdma_cm_event.param(event));
    int length = Byte.toUnsignedInt(rdma_conn_param.private_data_len(terms));
    return new CmEvent(
        rdma_cm_event.event(event),
        rdma_cm_event.status(event),
        rdma_conn_param.private_data(terms).reinterpret(length).toArray(JAVA_BYTE),
        Byte.toUnsignedInt(rdma_conn_param.initiator_depth(terms)),
        Byte.toUnsignedInt(rdma_conn_param.responder_resources(terms)),
        request);
  }

  /** Explains an event that came in place of the one that a handshake was waiting for. */
  IOException failure() {
    if (type == rdmacm_h.RDMA_CM_EVENT_DEVICE_REMOVAL()) {
      return new RefusalException("the device was removed. Close it");
    }
    if (type == rdmacm_h.RDMA_CM_EVENT_REJECTED()) {
      if (status == NO_SUCH_SERVICE) {
        return new IOException("Connection refused");
      }
      if (status == REJECTED_BY_APPLICATION || (status < 0 && data.length > 0)) {
        // InfiniBand pads the reason with zeros.
        int length = data.length;
        while (length > 0 && data[length - 1] == 0) {
          length--;
        }
        return RefusalException.byPeer(Arrays.copyOf(data, length));
      }
    }
    String cause = status < 0 ? ErrnoException.name(-status) : "status " + status;
    return new IOException(rdmacm_h.rdma_event_str(type).getString(0) + " came with " + cause);
  }
}
