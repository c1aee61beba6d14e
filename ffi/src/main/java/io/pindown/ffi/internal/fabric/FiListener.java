package io.pindown.ffi.internal.fabric;

import io.pindown.ffi.internal.generated.fabric.fi_info;
import io.pindown.ffi.internal.generated.fabric.fi_ops_cm;
import io.pindown.ffi.internal.generated.fabric.fid_pep;

/** A {@code struct fid_pep}: a passive endpoint. */
public final class FiListener extends Fid {
  FiListener(long address) {
    super(address);
  }

  /** Starts to listen on a free port, and returns the address. Requests come through the queue. */
  public byte[] listen(FiEventQueue events) {
    bind(events, 0);
    long listen = function(fid_pep.cm$offset(), fi_ops_cm.listen$offset());
    FabricLibrary.check("fi_listen", Native.call(listen, address));
    return name(fid_pep.cm$offset());
  }

  /** Turns a request down. It does not matter whether the peer is still there to hear it. */
  public void reject(FiInfo request) {
    long reject = function(fid_pep.cm$offset(), fi_ops_cm.reject$offset());
    var _ = Native.call(reject, address, fi_info.handle(request.struct).address(), 0, 0);
  }
}
