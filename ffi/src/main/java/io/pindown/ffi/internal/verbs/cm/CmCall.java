package io.pindown.ffi.internal.verbs.cm;

import io.pindown.ffi.internal.generated.rdmacm.rdmacm_h;
import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.MemorySegment;

/** A function of librdmacm that reports failure by -1 and errno. */
record CmCall(String name, MemorySegment function) {
  static final CmCall CREATE_ID = new CmCall("rdma_create_id", rdmacm_h.rdma_create_id$address());
  static final CmCall SET_OPTION =
      new CmCall("rdma_set_option", rdmacm_h.rdma_set_option$address());
  static final CmCall BIND = new CmCall("rdma_bind_addr", rdmacm_h.rdma_bind_addr$address());
  static final CmCall LISTEN = new CmCall("rdma_listen", rdmacm_h.rdma_listen$address());
  static final CmCall RESOLVE_ADDRESS =
      new CmCall("rdma_resolve_addr", rdmacm_h.rdma_resolve_addr$address());
  static final CmCall RESOLVE_ROUTE =
      new CmCall("rdma_resolve_route", rdmacm_h.rdma_resolve_route$address());
  static final CmCall CONNECT = new CmCall("rdma_connect", rdmacm_h.rdma_connect$address());
  static final CmCall ACCEPT = new CmCall("rdma_accept", rdmacm_h.rdma_accept$address());
  static final CmCall ESTABLISH = new CmCall("rdma_establish", rdmacm_h.rdma_establish$address());
  static final CmCall ATTRIBUTES =
      new CmCall("rdma_init_qp_attr", rdmacm_h.rdma_init_qp_attr$address());

  /** Calls it with segments and integers, and throws an {@link ErrnoException} if it fails. */
  void run(Object... arguments) {

    int result = Downcalls.callInt(function, Downcalls.words(arguments));
    if (result != 0) {
      throw new ErrnoException(name, -result);
    }
  }
}
