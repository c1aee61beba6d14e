package io.pindown.ffi.internal.verbs.cm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.pindown.ffi.internal.generated.rdmacm.rdmacm_h;
import io.pindown.ffi.internal.generated.rdmacm.sockaddr_in;
import io.pindown.ffi.internal.generated.rdmacm.sockaddr_in6;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteOrder;

/** Converts to and from a {@code sockaddr}. Both kinds have the family and port in one place. */
final class SocketAddresses {
  private static final ValueLayout.OfShort PORT = JAVA_SHORT.withOrder(ByteOrder.BIG_ENDIAN);

  private SocketAddresses() {}

  static MemorySegment write(InetSocketAddress address) {
    MemorySegment out = sockaddr_in6.allocate(Arena.ofAuto());
    if (address.getAddress() instanceof Inet6Address ipv6) {
      sockaddr_in6.sin6_family(out, (short) rdmacm_h.AF_INET6());
      sockaddr_in6.sin6_scope_id(out, ipv6.getScopeId());
    } else {
      sockaddr_in.sin_family(out, (short) rdmacm_h.AF_INET());
    }
    out.set(PORT, sockaddr_in.sin_port$offset(), (short) address.getPort());
    host(out).copyFrom(MemorySegment.ofArray(address.getAddress().getAddress()));
    return out;
  }

  static InetSocketAddress read(MemorySegment in) {
    try {
      return new InetSocketAddress(
          InetAddress.getByAddress(host(in).toArray(JAVA_BYTE)),
          Short.toUnsignedInt(in.get(PORT, sockaddr_in.sin_port$offset())));
    } catch (UnknownHostException e) {
      throw new AssertionError("4 or 16 bytes are an address", e);
    }
  }

  private static MemorySegment host(MemorySegment address) {
    return sockaddr_in.sin_family(address) == rdmacm_h.AF_INET6()
        ? sockaddr_in6.sin6_addr(address)
        : sockaddr_in.sin_addr(address);
  }
}
