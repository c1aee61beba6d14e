package io.pindown.core.internal.telemetry;

import java.lang.management.ManagementFactory;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import javax.management.StandardMBean;

/** Puts beans into the platform's MBean server. It is loaded only if JMX is on. */
final class Jmx {
  private Jmx() {}

  /** Returns what unregisters the bean. A name that is taken gets #2, #3 and so on. */
  static <T> AutoCloseable register(DomainMonitor domain, Class<T> type, String name, T bean)
      throws JMException {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    String stem =
        "io.pindown:type=%s,device=%s,domain=%s,name="
            .formatted(DomainMonitor.kindOf(type), value(domain.device), value(domain.name));
    for (int copy = 1; ; copy++) {
      ObjectName unique = new ObjectName(stem + value(copy == 1 ? name : name + "#" + copy));
      try {
        server.registerMBean(new StandardMBean(bean, type, true), unique);
        return () -> server.unregisterMBean(unique);
      } catch (InstanceAlreadyExistsException _) {
        // Try the next number.
      }
    }
  }

  /** Quotes only where JMX needs it, so that a query can have a plain name as it was given. */
  private static String value(String text) {
    return text.matches("[^,=:\"*?\\n]+") ? text : ObjectName.quote(text);
  }
}
