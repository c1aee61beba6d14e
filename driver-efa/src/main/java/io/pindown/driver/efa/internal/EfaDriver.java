package io.pindown.driver.efa.internal;

import io.pindown.Access;
import io.pindown.ffi.verbs.VerbsDriver;
import io.pindown.ffi.verbs.VerbsFamily;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.model.Model;
import java.util.Optional;

/** Amazon Elastic Fabric Adapter. */
public final class EfaDriver extends VerbsDriver {
  private static final int AMAZON = 0x1d0f;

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
                "EFA has no reliable-connection queue pairs. To move data, open fabric:efa instead, which goes through libfabric"));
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
  public Optional<Model> model(DeviceOptions options) {
    return Optional.of(new EfaModel(options));
  }
}
