package io.pindown;

import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;

/** What a device can do, known before anything is registered. Immutable. */
public final class Capabilities {
  /** What holds registered pages in place. Constants may be added. */
  public enum Pinning {
    /** Real long-term kernel pins, by the adapter's kernel driver or by the simulator. */
    KERNEL,
    /** Nothing: a simulator that goes through the process's mappings. */
    NONE,
    /** A simulator's made-up physical memory. */
    SCRIPTED
  }

  private final Access access;
  private final long pageSizeMask;
  private final long maxRegionLength;
  private final long maxRegions;
  private final long maxMessageLength;
  private final boolean endpoints;
  private final boolean onDemandPaging;
  private final OptionalInt numaNode;
  private final Pinning pinning;
  private final boolean realBusAddresses;
  private final boolean atomics;
  private final boolean immediateData;
  private final boolean emptyMessages;
  private final boolean sharedReceives;
  private final int maxMessageRegions;
  private final boolean dmaBuf;
  private final boolean copiesWithCpu;
  private final boolean reusesKeys;

  private Capabilities(Builder builder) {
    access = builder.access;
    pageSizeMask = builder.pageSizeMask;
    maxRegionLength = builder.maxRegionLength;
    maxRegions = builder.maxRegions;
    maxMessageLength = builder.maxMessageLength;
    endpoints = builder.endpoints;
    onDemandPaging = builder.onDemandPaging;
    numaNode = builder.numaNode;
    pinning = builder.pinning;
    realBusAddresses = builder.realBusAddresses;
    atomics = builder.atomics;
    immediateData = builder.immediateData;
    emptyMessages = builder.emptyMessages;
    sharedReceives = builder.sharedReceives;
    maxMessageRegions = builder.maxMessageRegions;
    dmaBuf = builder.dmaBuf;
    copiesWithCpu = builder.copiesWithCpu;
    reusesKeys = builder.reusesKeys;
  }

  /** Starts a description, as drivers and mocks do. */
  public static Builder builder() {
    return new Builder();
  }

  /** Starts a description that equals this one. */
  public Builder toBuilder() {
    Builder builder = new Builder();
    builder.access = access;
    builder.pageSizeMask = pageSizeMask;
    builder.maxRegionLength = maxRegionLength;
    builder.maxRegions = maxRegions;
    builder.maxMessageLength = maxMessageLength;
    builder.endpoints = endpoints;
    builder.onDemandPaging = onDemandPaging;
    builder.numaNode = numaNode;
    builder.pinning = pinning;
    builder.realBusAddresses = realBusAddresses;
    builder.atomics = atomics;
    builder.immediateData = immediateData;
    builder.emptyMessages = emptyMessages;
    builder.sharedReceives = sharedReceives;
    builder.maxMessageRegions = maxMessageRegions;
    builder.dmaBuf = dmaBuf;
    builder.copiesWithCpu = copiesWithCpu;
    builder.reusesKeys = reusesKeys;
    return builder;
  }

  /** Returns every right that a region may have. */
  public Access access() {
    return access;
  }

  /** Returns the device page sizes: bit k is set if pages of 2<sup>k</sup> bytes exist. */
  public long pageSizeMask() {
    return pageSizeMask;
  }

  /** Returns the length of the largest region; {@code Long.MAX_VALUE} stands for no limit. */
  public long maxRegionLength() {
    return maxRegionLength;
  }

  /** Returns how many registrations the device can hold. */
  public long maxRegions() {
    return maxRegions;
  }

  /** Returns the length of the largest send. Longer reads and writes are split. */
  public long maxMessageLength() {
    return maxMessageLength;
  }

  /** Returns whether {@link Domain#newEndpoint} works. */
  public boolean endpoints() {
    return endpoints;
  }

  /** Returns whether {@link RegisterOptions#onDemandPaging()} works. */
  public boolean onDemandPaging() {
    return onDemandPaging;
  }

  /** Returns the NUMA node that the adapter is attached to, where that is known. */
  public OptionalInt numaNode() {
    return numaNode;
  }

  /** Returns what holds registered pages in place. */
  public Pinning pinning() {
    return pinning;
  }

  /**
   * Returns whether the device's table holds real physical addresses, not ones that a simulator
   * made up.
   */
  public boolean realBusAddresses() {
    return realBusAddresses;
  }

  /** Returns whether {@link Endpoint#fetchAndAdd} and {@link Endpoint#compareAndSwap} work. */
  public boolean atomics() {
    return atomics;
  }

  /** Returns whether sends and writes can carry immediate data. */
  public boolean immediateData() {
    return immediateData;
  }

  /** Returns whether a send or a receive may have no bytes. */
  public boolean emptyMessages() {
    return emptyMessages;
  }

  /** Returns whether {@link WorkQueueOptions#sharedReceiveDepth()} may be above 0. */
  public boolean sharedReceives() {
    return sharedReceives;
  }

  /** Returns the most regions of one send or receive. Reads and writes take any number. */
  public int maxMessageRegions() {
    return maxMessageRegions;
  }

  /** Returns whether {@link Domain#register(DmaBuf, Access)} can work. */
  public boolean dmaBuf() {
    return dmaBuf;
  }

  /**
   * Returns whether the next registration may get the very key of a closed one, as on ConnectX. A
   * peer's old {@link RemoteRegion} then opens the new region, if that has the same addresses; see
   * {@link RegisterOptions#freshIova()}.
   */
  public boolean reusesKeys() {
    return reusesKeys;
  }

  /**
   * Returns whether this process's own CPU serves the peers' reads and writes, as over TCP. Memory
   * of a confined arena then gets no remote rights: such an arena frees its first allocation before
   * Pindown hears of its close.
   */
  public boolean copiesWithCpu() {
    return copiesWithCpu;
  }

  private List<Object> values() {
    return List.of(
        access,
        pageSizeMask,
        maxRegionLength,
        maxRegions,
        maxMessageLength,
        endpoints,
        onDemandPaging,
        numaNode,
        pinning,
        realBusAddresses,
        atomics,
        immediateData,
        emptyMessages,
        sharedReceives,
        maxMessageRegions,
        reusesKeys,
        copiesWithCpu,
        dmaBuf);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Capabilities that && values().equals(that.values());
  }

  @Override
  public int hashCode() {
    return values().hashCode();
  }

  @Override
  public String toString() {
    return "Capabilities[access=%s, pageSizeMask=0x%x, maxRegionLength=%d, maxRegions=%d, endpoints=%s, pinning=%s]"
        .formatted(access, pageSizeMask, maxRegionLength, maxRegions, endpoints, pinning);
  }

  /** Collects a description, on one thread. */
  public static final class Builder {
    private Access access = Access.REMOTE_READ.and(Access.REMOTE_WRITE).and(Access.REMOTE_ATOMIC);
    private long pageSizeMask = 4096;
    private long maxRegionLength = Long.MAX_VALUE;
    private long maxRegions = Long.MAX_VALUE;
    private long maxMessageLength = 1L << 31;
    private boolean endpoints = true;
    private boolean onDemandPaging = false;
    private OptionalInt numaNode = OptionalInt.empty();
    private Pinning pinning = Pinning.KERNEL;
    private boolean realBusAddresses = true;
    private boolean atomics = false;
    private boolean immediateData = false;
    private boolean emptyMessages = false;
    private boolean sharedReceives = false;
    private int maxMessageRegions = 1;
    private boolean dmaBuf = false;
    private boolean copiesWithCpu = false;
    private boolean reusesKeys = false;

    private Builder() {}

    /** Sets {@link Capabilities#access()}; by default all. */
    public Builder access(Access access) {
      this.access = Objects.requireNonNull(access, "access");
      return this;
    }

    /** Sets {@link Capabilities#pageSizeMask()}; by default 4 KiB only. */
    public Builder pageSizeMask(long pageSizeMask) {
      if (pageSizeMask == 0) {
        throw Checks.invalid("pageSizeMask must have at least one page size.");
      }
      this.pageSizeMask = pageSizeMask;
      return this;
    }

    /** Sets {@link Capabilities#maxRegionLength()}; by default no limit. */
    public Builder maxRegionLength(long maxRegionLength) {
      this.maxRegionLength = Checks.positive("maxRegionLength", maxRegionLength);
      return this;
    }

    /** Sets {@link Capabilities#maxRegions()}; by default no limit. */
    public Builder maxRegions(long maxRegions) {
      this.maxRegions = Checks.positive("maxRegions", maxRegions);
      return this;
    }

    /** Sets {@link Capabilities#maxMessageLength()}; by default 2 GiB. */
    public Builder maxMessageLength(long maxMessageLength) {
      this.maxMessageLength = Checks.positive("maxMessageLength", maxMessageLength);
      return this;
    }

    /** Sets {@link Capabilities#endpoints()}; by default true. */
    public Builder endpoints(boolean endpoints) {
      this.endpoints = endpoints;
      return this;
    }

    /** Sets {@link Capabilities#onDemandPaging()}; by default false. */
    public Builder onDemandPaging(boolean onDemandPaging) {
      this.onDemandPaging = onDemandPaging;
      return this;
    }

    /** Sets {@link Capabilities#numaNode()}; by default unknown. */
    public Builder numaNode(int numaNode) {
      this.numaNode = OptionalInt.of(Checks.within("numaNode", numaNode, 0, Integer.MAX_VALUE));
      return this;
    }

    /** Sets {@link Capabilities#pinning()}; by default the kernel. */
    public Builder pinning(Pinning pinning) {
      this.pinning = Objects.requireNonNull(pinning, "pinning");
      return this;
    }

    /** Sets {@link Capabilities#realBusAddresses()}; by default true. */
    public Builder realBusAddresses(boolean realBusAddresses) {
      this.realBusAddresses = realBusAddresses;
      return this;
    }

    /** Sets {@link Capabilities#atomics()}; by default false. */
    public Builder atomics(boolean atomics) {
      this.atomics = atomics;
      return this;
    }

    /** Sets {@link Capabilities#immediateData()}; by default false. */
    public Builder immediateData(boolean immediateData) {
      this.immediateData = immediateData;
      return this;
    }

    /** Sets {@link Capabilities#emptyMessages()}; by default false. */
    public Builder emptyMessages(boolean emptyMessages) {
      this.emptyMessages = emptyMessages;
      return this;
    }

    /** Sets {@link Capabilities#sharedReceives()}; by default false. */
    public Builder sharedReceives(boolean sharedReceives) {
      this.sharedReceives = sharedReceives;
      return this;
    }

    /** Sets {@link Capabilities#maxMessageRegions()}; by default 1. */
    public Builder maxMessageRegions(int maxMessageRegions) {
      this.maxMessageRegions = Checks.within("maxMessageRegions", maxMessageRegions, 1, 1024);
      return this;
    }

    /** Sets {@link Capabilities#dmaBuf()}; by default false. */
    public Builder dmaBuf(boolean dmaBuf) {
      this.dmaBuf = dmaBuf;
      return this;
    }

    /** Sets {@link Capabilities#reusesKeys()}; by default false. */
    public Builder reusesKeys(boolean reusesKeys) {
      this.reusesKeys = reusesKeys;
      return this;
    }

    /** Sets {@link Capabilities#copiesWithCpu()}; by default false. */
    public Builder copiesWithCpu(boolean copiesWithCpu) {
      this.copiesWithCpu = copiesWithCpu;
      return this;
    }

    /** Returns the description. */
    public Capabilities build() {
      return new Capabilities(this);
    }
  }
}
