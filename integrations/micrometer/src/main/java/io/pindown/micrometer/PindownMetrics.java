package io.pindown.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.MBeanServerDelegate;
import javax.management.MBeanServerNotification;
import javax.management.Notification;
import javax.management.NotificationListener;
import javax.management.ObjectName;

/**
 * Shows each number of Pindown's MXBeans as a meter, such as {@code pindown.pool.used.bytes}, with
 * the tags {@code device}, {@code domain} and {@code name}. Meters come and go with their objects.
 * It needs {@code -Dpindown.jmx=true} or {@code PindownBuilder.jmx(true)}. Any thread may use it.
 */
public final class PindownMetrics implements MeterBinder, AutoCloseable {
  private static final String JMX_DOMAIN = "io.pindown";
  private static final Set<String> COUNTERS = Set.of("Hits", "Misses", "Evictions");

  private final MBeanServer server = ManagementFactory.getPlatformMBeanServer();
  private final NotificationListener listener = (notification, _) -> changed(notification);

  /** The meters of each bean, in each registry. */
  private final Map<MeterRegistry, Map<ObjectName, List<Meter>>> bound = new HashMap<>();

  /** Creates a binder. Close it to remove its meters. */
  public PindownMetrics() {}

  @Override
  public synchronized void bindTo(MeterRegistry registry) {
    try {
      if (bound.isEmpty()) {
        server.addNotificationListener(MBeanServerDelegate.DELEGATE_NAME, listener, null, null);
      }
      var meters = bound.computeIfAbsent(registry, _ -> new HashMap<>());
      for (ObjectName bean : server.queryNames(new ObjectName(JMX_DOMAIN + ":*"), null)) {
        update(bean, registry, meters);
      }
    } catch (JMException e) {
      throw new IllegalStateException("Cannot follow the platform's MBean server.", e);
    }
  }

  @Override
  public synchronized void close() {
    bound.forEach(
        (registry, meters) -> meters.values().forEach(all -> all.forEach(registry::remove)));
    bound.clear();
    try {
      server.removeNotificationListener(MBeanServerDelegate.DELEGATE_NAME, listener);
    } catch (JMException _) {
      // It was not bound.
    }
  }

  private synchronized void changed(Notification notification) {
    if (notification instanceof MBeanServerNotification change
        && change.getMBeanName().getDomain().equals(JMX_DOMAIN)) {
      bound.forEach((registry, meters) -> update(change.getMBeanName(), registry, meters));
    }
  }

  /** Asks the server, since the notifications of two threads can come in either order. */
  private void update(
      ObjectName bean, MeterRegistry registry, Map<ObjectName, List<Meter>> meters) {
    meters.getOrDefault(bean, List.of()).forEach(registry::remove);
    meters.remove(bean);
    try {
      var numbers =
          Stream.of(server.getMBeanInfo(bean).getAttributes())
              .filter(it -> it.getType().matches("long|double"));
      meters.put(bean, numbers.map(it -> add(bean, it.getName(), registry)).toList());
    } catch (JMException _) {
      // Its object has closed.
    }
  }

  private Meter add(ObjectName bean, String attribute, MeterRegistry registry) {
    String words = (bean.getKeyProperty("type") + attribute).replaceAll("(?=\\p{Lu})", ".");
    String name = "pindown" + words.toLowerCase(Locale.ROOT);
    Tags tags = Tags.empty();
    for (String key : List.of("device", "domain", "name")) {
      String value = bean.getKeyProperty(key);
      tags = tags.and(key, value.startsWith("\"") ? ObjectName.unquote(value) : value);
    }
    // Micrometer refers weakly to the object that it measures, and the server stays reachable.
    ToDoubleFunction<MBeanServer> value = _ -> read(bean, attribute);
    return COUNTERS.contains(attribute)
        ? FunctionCounter.builder(name, server, value).tags(tags).register(registry)
        : Gauge.builder(name, server, value).tags(tags).register(registry);
  }

  private double read(ObjectName bean, String attribute) {
    try {
      return ((Number) server.getAttribute(bean, attribute)).doubleValue();
    } catch (JMException _) {
      return Double.NaN; // Its object has just closed.
    }
  }
}
