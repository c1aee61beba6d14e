package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.ffi.internal.generated.fabric.fabric_h;
import io.pindown.ffi.internal.generated.fabric.fi_ops_cm;
import io.pindown.ffi.internal.generated.fabric.fi_ops_msg;
import io.pindown.ffi.internal.generated.fabric.fid_ep;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A {@code struct fid_ep}. The methods that post return false if the provider wants to be polled
 * before it takes the operation. Once it is closed, the provider touches none of its buffers.
 */
public final class FiEndpoint extends Fid {
  /** FI_ADDR_UNSPEC: any peer, or the one peer of a connected endpoint. */
  public static final long ANY_PEER = -1;

  private static final long MESSAGES = fid_ep.msg$offset();

  FiEndpoint(long address) {
    super(address);
  }

  /** Binds a datagram endpoint's peers, before {@link #enable}. */
  public void bindPeers(FiAddressVector peers) {
    bind(peers, 0);
  }

  /** Binds the queues and enables it. Without an event queue, efa aborts at an internal error. */
  public void enable(FiCompletionQueue completions, FiEventQueue events) {
    bind(events, 0);
    bind(completions, fabric_h.FI_TRANSMIT() | fabric_h.FI_RECV());
    FabricLibrary.check("fi_enable", control(fabric_h.FI_ENABLE(), 0));
  }

  /** Returns a datagram endpoint's address. */
  public byte[] name() {
    return name(fid_ep.cm$offset());
  }

  /** Starts to connect to a listener, which is shown the data. */
  public void connect(byte[] listener, byte[] data) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = newStruct(arena);
      MemorySegment.copy(listener, 0, name, JAVA_BYTE, 0, listener.length);
      long copy = arena.allocateFrom(JAVA_BYTE, data).address();
      long connect = function(fid_ep.cm$offset(), fi_ops_cm.connect$offset());
      FabricLibrary.check(
          "fi_connect", Native.call(connect, address, name.address(), copy, data.length));
    }
  }

  /** Accepts the request that this endpoint was opened from. */
  public void accept() {
    long accept = function(fid_ep.cm$offset(), fi_ops_cm.accept$offset());
    FabricLibrary.check("fi_accept", Native.call(accept, address, 0, 0));
  }

  /** Sends a copy of at most {@link FiInfo#injectSize()} bytes, with no completion. */
  public boolean inject(long start, long length, long peer) {
    long inject = function(MESSAGES, fi_ops_msg.inject$offset());
    return posted("fi_inject", Native.call(inject, address, start, length, peer));
  }

  /** Sends the buffers as one message. */
  public boolean send(IoVector buffers, long peer, long context) {
    return post("fi_sendv", fi_ops_msg.sendv$offset(), buffers, peer, context);
  }

  /** Offers the buffers for the next message. */
  public boolean receive(IoVector buffers, long context) {
    return post("fi_recvv", fi_ops_msg.recvv$offset(), buffers, ANY_PEER, context);
  }

  private boolean post(String call, long entry, IoVector buffers, long peer, long context) {
    return posted(
        call,
        Native.call(
            function(MESSAGES, entry),
            address,
            buffers.vectors(),
            buffers.descriptors(),
            buffers.count(),
            peer,
            context));
  }

  private static boolean posted(String call, long result) {
    if (result == -fabric_h.FI_EAGAIN()) {
      return false;
    }
    FabricLibrary.check(call, result);
    return true;
  }
}
