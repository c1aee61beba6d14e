package io.pindown;

import java.util.Collections;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Consumer;

/** What a device can do, known before anything is registered. Immutable. */
public final class Capabilities extends Value<Capabilities> {
  /** What holds registered pages in place. Constants may be added. */
  public enum Pinning {
    /** Real long-term kernel pins, by the adapter's kernel driver or by the simulator. */
    KERNEL,
    /** Nothing: a simulator that goes through the process's mappings. */
    NONE,
    /** A simulator's made-up physical memory. */
    SCRIPTED
  }

  /** What a region's remote key is, and so what it costs. Constants may be added. */
  public enum Keys {
    /** An entry in a software device's table, which costs tens of nanoseconds. */
    TABLE,
    /**
     * A memory window, which costs a request to the adapter and no system call. Where a window
     * cannot be had, the key is a registration.
     */
    WINDOW,
    /**
     * A second registration of the region's bytes. It costs a system call, and its pages count
     * against the memlock limit again.
     */
    REGISTRATION
  }

  private Access access = Access.REMOTE_READ.and(Access.REMOTE_WRITE).and(Access.REMOTE_ATOMIC);
  private long pageSizeMask = 4096;
  private long maxRegionLength = Long.MAX_VALUE;
  private long maxRegions = Long.MAX_VALUE;
  private long maxMessageLength = 1L << 31;
  private boolean endpoints = true;
  private boolean onDemandPaging;
  private OptionalInt numaNode = OptionalInt.empty();
  private Pinning pinning = Pinning.KERNEL;
  private boolean realBusAddresses = true;
  private boolean atomics;
  private boolean immediateData;
  private boolean emptyMessages;
  private boolean sharedReceives;
  private int maxMessageRegions = 1;
  private boolean dmaBuf;
  private boolean copiesWithCpu;
  private Optional<Access> adapterAccess = Optional.empty();
  private boolean reusesKeys;
  private Keys keys = Keys.REGISTRATION;
  private boolean iovas = true;
  private Set<Promise> lacks = Set.of();

  private Capabilities() {}

  /** Starts a description, as drivers and mocks do. */
  public static Builder builder() {
    return new Builder(new Capabilities());
  }

  /** Starts a description that equals this one. */
  public Builder toBuilder() {
    return new Builder(this);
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

  /** Returns how the device makes remote keys. */
  public Keys keys() {
    return keys;
  }

  /** Returns whether a registration may have an {@linkplain RegisterOptions#iova() IOVA}. */
  public boolean iovas() {
    return iovas;
  }

  /**
   * Returns whether a later registration may get the very key of a closed one, as on ConnectX. A
   * remote key that is a registration then has an IOVA that no earlier one had.
   */
  public boolean reusesKeys() {
    return reusesKeys;
  }

  /**
   * Returns the remote rights whose operations the adapter itself serves. For the others of {@link
   * #access()}, the target's CPU does the work: for all over TCP, and on EFA for atomic operations
   * and whatever its generation lacks.
   */
  public Access adapterAccess() {
    return adapterAccess.orElse(copiesWithCpu ? Access.LOCAL_READ : access);
  }

  /** Returns whether this process's own CPU may serve the peers' reads and writes, as over TCP. */
  public boolean copiesWithCpu() {
    return copiesWithCpu;
  }

  /** Returns what no connection of this device promises, whatever its handshake, as on iWARP. */
  public Set<Promise> lacks() {
    Set<Promise> all = EnumSet.noneOf(Promise.class);
    all.addAll(lacks);
    if (!atomics) {
      all.add(Promise.ATOMICS);
    }
    if (!immediateData) {
      all.add(Promise.IMMEDIATE_DATA);
    }
    return Collections.unmodifiableSet(all);
  }

  /** Collects a description, on one thread. */
  public static final class Builder {
    private Capabilities state;

    private Builder(Capabilities state) {
      this.state = state;
    }

    private Builder set(Consumer<Capabilities> change) {
      state = state.with(change);
      return this;
    }

    /** Sets {@link Capabilities#access()}; by default all. */
    public Builder access(Access access) {
      return set(copy -> copy.access = Objects.requireNonNull(access, "access"));
    }

    /** Sets {@link Capabilities#pageSizeMask()}; by default 4 KiB only. */
    public Builder pageSizeMask(long pageSizeMask) {
      if (pageSizeMask == 0) {
        throw Checks.invalid("pageSizeMask must have at least one page size.");
      }
      return set(copy -> copy.pageSizeMask = pageSizeMask);
    }

    /** Sets {@link Capabilities#maxRegionLength()}; by default no limit. */
    public Builder maxRegionLength(long maxRegionLength) {
      return set(
          copy -> copy.maxRegionLength = Checks.positive("maxRegionLength", maxRegionLength));
    }

    /** Sets {@link Capabilities#maxRegions()}; by default no limit. */
    public Builder maxRegions(long maxRegions) {
      return set(copy -> copy.maxRegions = Checks.positive("maxRegions", maxRegions));
    }

    /** Sets {@link Capabilities#maxMessageLength()}; by default 2 GiB. */
    public Builder maxMessageLength(long maxMessageLength) {
      return set(
          copy -> copy.maxMessageLength = Checks.positive("maxMessageLength", maxMessageLength));
    }

    /** Sets {@link Capabilities#endpoints()}; by default true. */
    public Builder endpoints(boolean endpoints) {
      return set(copy -> copy.endpoints = endpoints);
    }

    /** Sets {@link Capabilities#onDemandPaging()}; by default false. */
    public Builder onDemandPaging(boolean onDemandPaging) {
      return set(copy -> copy.onDemandPaging = onDemandPaging);
    }

    /** Sets {@link Capabilities#numaNode()}; by default unknown. */
    public Builder numaNode(int numaNode) {
      return set(copy ->
          copy.numaNode =
              OptionalInt.of(Checks.within("numaNode", numaNode, 0, Integer.MAX_VALUE)));
    }

    /** Sets {@link Capabilities#pinning()}; by default the kernel. */
    public Builder pinning(Pinning pinning) {
      return set(copy -> copy.pinning = Objects.requireNonNull(pinning, "pinning"));
    }

    /** Sets {@link Capabilities#realBusAddresses()}; by default true. */
    public Builder realBusAddresses(boolean realBusAddresses) {
      return set(copy -> copy.realBusAddresses = realBusAddresses);
    }

    /** Sets {@link Capabilities#atomics()}; by default false. */
    public Builder atomics(boolean atomics) {
      return set(copy -> copy.atomics = atomics);
    }

    /** Sets {@link Capabilities#immediateData()}; by default false. */
    public Builder immediateData(boolean immediateData) {
      return set(copy -> copy.immediateData = immediateData);
    }

    /** Sets {@link Capabilities#emptyMessages()}; by default false. */
    public Builder emptyMessages(boolean emptyMessages) {
      return set(copy -> copy.emptyMessages = emptyMessages);
    }

    /** Sets {@link Capabilities#sharedReceives()}; by default false. */
    public Builder sharedReceives(boolean sharedReceives) {
      return set(copy -> copy.sharedReceives = sharedReceives);
    }

    /** Sets {@link Capabilities#maxMessageRegions()}; by default 1. */
    public Builder maxMessageRegions(int maxMessageRegions) {
      return set(copy ->
          copy.maxMessageRegions = Checks.within("maxMessageRegions", maxMessageRegions, 1, 1024));
    }

    /** Sets {@link Capabilities#dmaBuf()}; by default false. */
    public Builder dmaBuf(boolean dmaBuf) {
      return set(copy -> copy.dmaBuf = dmaBuf);
    }

    /** Sets {@link Capabilities#keys()}; by default a registration. */
    public Builder keys(Keys keys) {
      return set(copy -> copy.keys = Objects.requireNonNull(keys, "keys"));
    }

    /** Sets {@link Capabilities#iovas()}; by default true. */
    public Builder iovas(boolean iovas) {
      return set(copy -> copy.iovas = iovas);
    }

    /** Sets {@link Capabilities#reusesKeys()}; by default false. */
    public Builder reusesKeys(boolean reusesKeys) {
      return set(copy -> copy.reusesKeys = reusesKeys);
    }

    /**
     * Sets {@link Capabilities#adapterAccess()}; by default all rights, or none on a device that
     * copies with the CPU.
     */
    public Builder adapterAccess(Access adapterAccess) {
      return set(copy -> copy.adapterAccess = Optional.of(adapterAccess));
    }

    /** Sets {@link Capabilities#copiesWithCpu()}; by default false. */
    public Builder copiesWithCpu(boolean copiesWithCpu) {
      return set(copy -> copy.copiesWithCpu = copiesWithCpu);
    }

    /** Sets {@link Capabilities#lacks()}, but for atomics and immediate data; by default none. */
    public Builder lacks(Set<Promise> lacks) {
      return set(copy -> copy.lacks = Set.copyOf(lacks));
    }

    /** Returns the description. */
    public Capabilities build() {
      return state;
    }
  }
}
