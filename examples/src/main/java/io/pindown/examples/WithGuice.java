package io.pindown.examples;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.inject.Guice;
import com.google.inject.Injector;
import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.guice.PindownLifecycle;
import io.pindown.guice.PindownModule;
import java.lang.foreign.Arena;

/** Has Guice make the device, domain, cache and pool, and close them in order. */
public final class WithGuice {
  void main(String[] args) {
    // Guice's generated classes need sun.misc.Unsafe, of which JDK 25 warns.
    System.setProperty("guice_bytecode_gen_option", "DISABLED");
    PoolOptions small = PoolOptions.defaults().withMaxBytes(1 << 20);
    PindownModule module = PindownModule.forDevice(args.length > 0 ? args[0] : "sim");
    Injector injector = Guice.createInjector(module.withPool(Access.LOCAL_WRITE, small));
    var text = Arena.ofAuto().allocateFrom(JAVA_BYTE, "Hello, Guice".getBytes(UTF_8));
    try (PindownLifecycle _ = injector.getInstance(PindownLifecycle.class);
        Region source = injector.getInstance(RegionCache.class).acquire(text, Access.REMOTE_READ);
        Endpoint a = injector.getInstance(Domain.class).newEndpoint();
        Endpoint b = injector.getInstance(Domain.class).newEndpoint()) {
      a.connect(b.address());
      b.connect(a.address());
      Fetcher fetcher = injector.getInstance(Fetcher.class);
      System.out.println(new String(fetcher.fetch(a, source.remote()), UTF_8));
    }
  }
}
