package io.pindown.ffi.internal.verbs;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.Handshake;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.Promise;
import io.pindown.ffi.internal.generated.verbs.ibv_context;
import io.pindown.ffi.internal.generated.verbs.ibv_pd;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.cm.CmConnector;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.DeviceLimits;
import io.pindown.ffi.internal.verbs.device.ListedDevice;
import io.pindown.ffi.internal.verbs.device.PortAttributes;
import io.pindown.ffi.internal.verbs.device.VerbsOptions;
import io.pindown.ffi.internal.verbs.queue.KeyRestrictions;
import io.pindown.ffi.internal.verbs.queue.QueueDomain;
import io.pindown.ffi.internal.verbs.window.KeyTrial;
import io.pindown.spi.DeviceEventSink;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Driver.Adoption;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.EventSource;
import io.pindown.spi.connect.Connector;
import java.lang.System.Logger.Level;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** A verbs device as the SPI sees it, opened by us or adopted. */
public final class VerbsDevice implements DriverDevice {
  private final DeviceContext context;
  private final VerbsOptions options;
  private final Optional<String> noEndpoints;
  private final Capabilities capabilities;
  private final CmConnector connector;

  private VerbsDevice(DeviceContext context, VerbsOptions options, FamilyRules rules) {
    this.context = context;
    this.options = options;
    options.port().ifPresent(context::port);
    boolean connects = context.isIwarp() || context.listed().isInfiniBandOrRoce();
    Optional<String> otherTransport = Optional.of("it is not InfiniBand, RoCE or iWARP");
    noEndpoints =
        connects || rules.noEndpoints().isPresent() ? rules.noEndpoints() : otherTransport;
    Capabilities known = rules.limits().apply(reportedCapabilities());
    connector = new CmConnector(context, options, known.lacks());
    // The owner of a borrowed context reads its events, and would get those of our private pairs.
    // An iWARP pair cannot connect to itself.
    KeyTrial.Result keys =
        known.endpoints() && !context.borrowed() && !context.isIwarp()
            ? KeyTrial.run(context, pd -> queueDomain(pd, 1))
            : KeyTrial.UNTRIED;
    Predicate<Access> refused =
        right -> rules.probeAccess() && right.isRemote() && KeyTrial.refuses(context, right);
    // Soft-RoCE takes the IOVA of an on-demand region for its virtual address.
    boolean pagesOnSoftRoce = context.limits().softRoce() && known.onDemandPaging();
    capabilities =
        known.toBuilder()
            .access(
                FamilyRules.rights(right -> known.access().includes(right) && !refused.test(right)))
            .keys(keys.windows() ? Capabilities.Keys.WINDOW : Capabilities.Keys.REGISTRATION)
            .iovas(keys.iovas() && !context.limits().softIwarp() && !pagesOnSoftRoce)
            .build();
  }

  /** Opens a device of a list that is still open. */
  public static VerbsDevice open(ListedDevice listed, DeviceOptions given, FamilyRules rules) {
    VerbsOptions options = VerbsOptions.read(given);
    DeviceContext context = DeviceContext.open(listed);
    try {
      if (given.text("peerTimeoutMs").isPresent() && !context.provider().takesRetryTimer()) {
        String warning =
            "The option peerTimeoutMs has no effect on %s, whose adapter times its retries itself."
                .formatted(context.name());
        System.getLogger("io.pindown").log(Level.WARNING, warning);
      }
      return new VerbsDevice(context, options, rules);
    } catch (RuntimeException | Error e) {
      context.close();
      throw e;
    }
  }

  /** Borrows an {@code ibv_pd} that is known to be of this device, and its context. */
  public static Adoption adopt(ListedDevice listed, MemorySegment pointer, FamilyRules rules) {
    MemorySegment pd = MemorySegment.ofAddress(pointer.address()).reinterpret(ibv_pd.sizeof());
    MemorySegment handle = ibv_pd.context(pd).reinterpret(ibv_context.sizeof());
    DeviceContext context = DeviceContext.of(listed, handle, true);
    try {
      VerbsDevice device =
          new VerbsDevice(context, VerbsOptions.read(DeviceOptions.parse("")), rules);
      return new Adoption(device, new VerbsDomain(device, pd, true));
    } catch (RuntimeException | Error e) {
      context.close();
      throw e;
    }
  }

  /** Opens a device for a moment to read its ports. Returns none if it cannot be opened. */
  public static List<Port> portsOf(ListedDevice listed) {
    try (DeviceContext context = DeviceContext.open(listed)) {
      return ports(context);
    } catch (PindownException _) {
      return List.of();
    }
  }

  @Override
  public String description() {
    return context.listed().description();
  }

  @Override
  public Capabilities capabilities() {
    return capabilities;
  }

  @Override
  public Optional<Connector> connector(Handshake handshake) {
    if (handshake != Handshake.RDMA_CM) {
      return Optional.empty();
    }
    requireEndpoints();
    return Optional.of(connector);
  }

  @Override
  public List<Port> ports() {
    return ports(context);
  }

  @Override
  public Optional<EventSource> watchEvents(DeviceEventSink sink) {
    return context.events().watch(sink, context.borrowed());
  }

  @Override
  public DriverDomain newDomain() {
    MemorySegment pd =
        context.call("create a domain on " + context.name(), () -> Verbs.allocPd(context.handle()));
    try {
      return new VerbsDomain(this, pd, false);
    } catch (RuntimeException | Error e) {
      var _ = verbs_h.ibv_dealloc_pd(pd);
      throw e;
    }
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return Optional.of(context.handle());
  }

  @Override
  public void close() {
    try (context) {
      connector.close();
    }
  }

  /** Returns its context, for a driver that has a data path of its own. */
  public DeviceContext context() {
    return context;
  }

  QueueDomain queueDomain(MemorySegment pd, int maxBuffers) {
    return new QueueDomain(
        context, options, connector, maxBuffers, pd, new KeyRestrictions(context));
  }

  void requireEndpoints() {
    if (!capabilities.endpoints()) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "%s has no endpoints, because %s. Its keys work with your own queue pairs: pass their ibv_pd to Pindown.adopt, or build them on Domain.nativeHandle()."
              .formatted(context.name(), noEndpoints.orElse("its driver allows none")));
    }
  }

  private static List<Port> ports(DeviceContext context) {
    return context.ports().stream().map(PortAttributes::describe).toList();
  }

  private Capabilities reportedCapabilities() {
    DeviceLimits limits = context.limits();
    boolean endpoints = noEndpoints.isEmpty();
    // On iWARP a sender counts the receives of its own connection.
    boolean sharedReceives = limits.maxSharedReceives() > 0 && !context.isIwarp();
    // iWARP's read has one buffer, and its atomics and immediate data are extensions that few have.
    boolean iwarp = context.isIwarp();
    boolean atomics = limits.atomics() && !iwarp;
    int buffers = iwarp ? 1 : Math.min(options.maxBuffers(), limits.maxBuffers());
    Set<Promise> lacks =
        limits.softIwarp()
            ? Set.of(Promise.FAILURE_NAMES_CAUSE, Promise.CLOSE_STOPS_READS)
            : iwarp ? Set.of(Promise.FAILURE_NAMES_CAUSE) : Set.of();
    Capabilities.Builder reported =
        Capabilities.builder()
            .access(FamilyRules.rights(right -> atomics || !right.includes(Access.REMOTE_ATOMIC)))
            .pageSizeMask(limits.pageSizeMask() == 0 ? Libc.pageSize() : limits.pageSizeMask())
            .maxRegionLength(limits.maxRegionLength())
            .maxRegions(DeviceLimits.orUnlimited(limits.maxRegions()))
            .maxMessageLength(
                context.ports().stream()
                    .mapToLong(PortAttributes::maxMessage)
                    .reduce(options.maxMessage(), Math::min))
            .endpoints(endpoints)
            .atomics(endpoints && atomics)
            .immediateData(endpoints && !iwarp)
            .lacks(lacks)
            .emptyMessages(endpoints)
            .sharedReceives(endpoints && sharedReceives)
            .maxMessageRegions(
                sharedReceives ? Math.min(buffers, limits.maxSharedBuffers()) : buffers)
            // mlx5 does so at once, and no provider promises otherwise.
            .reusesKeys(true)
            .dmaBuf(Verbs.hasDmaBuf())
            .onDemandPaging(
                limits.pagingOperations() != 0 && (!limits.softRoce() || options.softRocePaging()));
    context.listed().numaNode().ifPresent(reported::numaNode);
    return reported.build();
  }
}
