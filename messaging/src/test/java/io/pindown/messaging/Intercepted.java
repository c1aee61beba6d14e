package io.pindown.messaging;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.concurrent.Callable;

/** Wraps a real handle, so that a test can change what one of its methods does. */
final class Intercepted {
  private Intercepted() {}

  interface Replacement {
    Object call(Callable<Object> original) throws Exception;
  }

  static <T> T wrap(Class<T> type, T real, String name, Replacement replacement) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (_, method, arguments) -> {
              Callable<Object> original = () -> method.invoke(real, arguments);
              try {
                return method.getName().equals(name) ? replacement.call(original) : original.call();
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            }));
  }
}
