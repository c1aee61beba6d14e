package io.pindown.testkit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Asks {@link PindownExtension} for a domain of its own, so that a client and a server in one test
 * do not share keys. Within a test and its {@code BeforeEach} and {@code AfterEach} methods, equal
 * names give the same domain. All are on the test's device.
 *
 * {@snippet :
 * @Test
 * void fetchesABlock(@NamedDomain("client") Domain client, @NamedDomain("server") Domain server) {}
 * }
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.PARAMETER)
public @interface NamedDomain {
  /**
   * Returns the name. An empty name selects the domain that parameters without this annotation get.
   */
  String value();
}
