package io.pindown.driver.efa.internal;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.efa.internal.srd.SrdDevice;
import io.pindown.ffi.internal.efa.EfaAdapter;
import io.pindown.ffi.verbs.VerbsDriver;
import io.pindown.ffi.verbs.VerbsFamily;
import io.pindown.spi.Claim;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Discovery;
import io.pindown.spi.DriverContext;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.model.Model;
import java.util.List;
import java.util.Optional;

/** Amazon Elastic Fabric Adapter. */
public final class EfaDriver extends VerbsDriver {
  private static final int AMAZON = 0x1d0f;
  private static final String ALIAS = "fabric:efa";

  /** For {@link java.util.ServiceLoader}. */
  public EfaDriver() {
    super(
        VerbsFamily.ofPci(AMAZON, 0xefa0, 0xefa1, 0xefa2, 0xefa3, 0xefa4)
            .orKernelDriver("efa")
            .withAccess(Access.REMOTE_READ.and(Access.REMOTE_WRITE))
            // Remote read and remote write each came with a later generation.
            .withProbedAccess()
            .withCapabilities(found -> found.toBuilder().onDemandPaging(false).build())
            .withoutEndpoints(
                "on EFA they need libefa, and a device that is opened and not adopted"));
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public String name() {
    return "efa";
  }

  @Override
  public String description() {
    return "Amazon Elastic Fabric Adapter";
  }

  @Override
  public Optional<String> resolveAlias(String name, DeviceOptions options, DriverContext context) {
    if (!name.equals(ALIAS)) {
      return Optional.empty();
    }
    Optional<String> wanted = options.text("adapter");
    Discovery found = discover(context);
    List<String> adapters = found.claims().stream().map(Claim::device).toList();
    Optional<String> chosen =
        adapters.stream().filter(each -> wanted.orElse(each).equals(each)).findFirst();
    if (chosen.isEmpty()) {
      throw new PindownException(
          Reason.UNAVAILABLE,
          "Cannot open %s, because Pindown finds no EFA adapter%s: %s."
              .formatted(
                  ALIAS,
                  wanted.map(adapter -> " " + adapter).orElse(""),
                  found.problem().orElse("the adapters are " + String.join(", ", adapters))));
    }
    return chosen;
  }

  @Override
  public DriverDevice open(String device, DeviceOptions options, DriverContext context) {
    DriverDevice verbs = super.open(device, options, context);
    try {
      Optional<EfaAdapter> adapter = EfaAdapter.of(verbs);
      return adapter.isPresent() ? new SrdDevice(verbs, adapter.get(), options) : verbs;
    } catch (RuntimeException | Error e) {
      verbs.close();
      throw e;
    }
  }

  @Override
  public Optional<Model> model(DeviceOptions options) {
    return Optional.of(new EfaModel(options));
  }
}
