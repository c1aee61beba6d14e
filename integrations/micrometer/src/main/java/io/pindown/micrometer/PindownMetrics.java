package io.pindown.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import javax.management.InstanceNotFoundException;
import javax.management.JMException;
import javax.management.MBeanAttributeInfo;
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
  private final List<Binding> bindings = new ArrayList<>();

  /** Creates a binder. Close it to remove its meters. */
  public PindownMetrics() {}

  @Override
  public synchronized void bindTo(MeterRegistry registry) {
    Binding binding = new Binding(registry);
    try {
      server.addNotificationListener(MBeanServerDelegate.DELEGATE_NAME, binding, null, null);
      bindings.add(binding);
      server.queryNames(new ObjectName(JMX_DOMAIN + ":*"), null).forEach(binding::update);
    } catch (JMException e) {
      throw new IllegalStateException("Cannot follow the platform's MBean server.", e);
    }
  }

  @Override
  public synchronized void close() {
    while (!bindings.isEmpty()) {
      Binding binding = bindings.removeLast();
      List.copyOf(binding.meters.keySet()).forEach(binding::remove);
      try {
        server.removeNotificationListener(MBeanServerDelegate.DELEGATE_NAME, binding);
      } catch (JMException e) {
        throw new IllegalStateException("Cannot leave the platform's MBean server.", e);
      }
    }
  }

  private double read(ObjectName bean, String attribute) {
    try {
      return ((Number) server.getAttribute(bean, attribute)).doubleValue();
    } catch (JMException _) {
      return Double.NaN; // Its object has just closed.
    }
  }

  /** The meters in one registry, guarded by the binder. */
  private final class Binding implements NotificationListener {
    private final MeterRegistry registry;
    private final Map<ObjectName, List<Meter>> meters = new HashMap<>();

    Binding(MeterRegistry registry) {
      this.registry = registry;
    }

    @Override
    public void handleNotification(Notification notification, Object handback) {
      if (notification instanceof MBeanServerNotification change
          && change.getMBeanName().getDomain().equals(JMX_DOMAIN)) {
        synchronized (PindownMetrics.this) {
          if (bindings.contains(this)) {
            update(change.getMBeanName());
          }
        }
      }
    }

    /** Asks the server, since the notifications of two threads can come in either order. */
    void update(ObjectName bean) {
      remove(bean);
      try {
        for (MBeanAttributeInfo attribute : server.getMBeanInfo(bean).getAttributes()) {
          if (attribute.getType().matches("long|double")) {
            meters
                .computeIfAbsent(bean, _ -> new ArrayList<>())
                .add(add(bean, attribute.getName()));
          }
        }
      } catch (InstanceNotFoundException _) {
        // Its object has closed.
      } catch (JMException e) {
        throw new IllegalStateException("Cannot describe " + bean + ".", e);
      }
    }

    void remove(ObjectName bean) {
      meters.getOrDefault(bean, List.of()).forEach(registry::remove);
      meters.remove(bean);
    }

    private Meter add(ObjectName bean, String attribute) {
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
  }
}
