package io.pindown.ffi.internal.verbs.device;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;

/**
 * A port's global address, in two halves. On RoCE and iWARP it is an IP address of its interface.
 */
public record Gid(long prefix, long suffix, Type type) {
  /** The protocol of a GID. */
  public enum Type {
    INFINIBAND("InfiniBand"),
    /** RoCE in Ethernet frames, which no router forwards. */
    ROCE_V1("RoCE v1"),
    /** RoCE in UDP. */
    ROCE_V2("RoCE v2"),
    /** RoCE whose version sysfs does not give, as for an address of another network namespace. */
    ROCE("RoCE"),
    /** iWARP, whose table holds only the interface's hardware address. */
    IWARP("iWARP"),
    /** Any other, as on EFA. */
    OTHER("GID");

    private final String text;

    Type(String text) {
      this.text = text;
    }
  }

  public static Gid read(ByteBuffer in, Type type) {
    return new Gid(in.getLong(), in.getLong(), type);
  }

  static Gid ofIwarp(InetAddress address) {
    byte[] bytes = address.getAddress();
    // An IPv4 address follows ::ffff:, and an IPv6 address overwrites that.
    ByteBuffer all = ByteBuffer.allocate(16).putShort(10, (short) -1).put(16 - bytes.length, bytes);
    return read(all, Type.IWARP);
  }

  public byte[] bytes() {
    return ByteBuffer.allocate(16).putLong(prefix).putLong(suffix).array();
  }

  public InetAddress address() {
    try {
      return InetAddress.getByAddress(bytes());
    } catch (UnknownHostException e) {
      throw new AssertionError("16 bytes are an address", e);
    }
  }

  /** Returns whether packets can pass between the two, as far as their kinds show. */
  public boolean reaches(Gid peer) {
    if (type == Type.INFINIBAND || peer.type == Type.INFINIBAND) {
      return type == peer.type;
    }
    return (type == peer.type || type == Type.ROCE || peer.type == Type.ROCE)
        && (type == Type.IWARP) == (peer.type == Type.IWARP)
        && isIpv4() == peer.isIpv4();
  }

  /** An unused entry of a table may still have a prefix. */
  boolean isInUse() {
    return suffix != 0 || (prefix != 0 && type != Type.INFINIBAND && prefix != 0xfe80L << 48);
  }

  /**
   * Ranks a RoCE GID by how likely a peer is to reach it; higher is better. The version counts most
   * (v2, unknown, v1), then routable before link-local, then IPv4 before IPv6.
   */
  int rank() {
    int version = type == Type.ROCE_V2 ? 2 : type == Type.ROCE ? 1 : 0;
    return 4 * version + (address().isLinkLocalAddress() ? 0 : 2) + (isIpv4() ? 1 : 0);
  }

  private boolean isIpv4() {
    return prefix == 0 && suffix >>> 32 == 0xffff;
  }

  @Override
  public String toString() {
    return address().getHostAddress() + " (" + type.text + ")";
  }
}
