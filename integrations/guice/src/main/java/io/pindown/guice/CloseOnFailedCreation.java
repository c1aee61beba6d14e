package io.pindown.guice;

import com.google.inject.Binder;
import com.google.inject.Guice;
import com.google.inject.Inject;
import com.google.inject.Injector;
import com.google.inject.MembersInjector;
import com.google.inject.Provider;
import com.google.inject.matcher.Matchers;
import com.google.inject.spi.ProvisionListener;
import java.lang.StackWalker.StackFrame;
import java.util.List;

/**
 * Closes the lifecycle when the injector cannot be created, since the application then has no
 * injector to get it from.
 *
 * <p>Guice has no hook for that. It only tells a listener that an instance could not be provided,
 * which also happens to a working injector, and to code that catches the exception. The caller
 * tells these apart: the failure is fatal if only Guice lies between it and the creation.
 */
final class CloseOnFailedCreation implements ProvisionListener {
  private static final StackWalker STACK =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

  private final Provider<PindownLifecycle> lifecycle;
  private volatile boolean failed;
  private volatile boolean staticsInjected;
  private volatile boolean singletonsLoaded;

  private CloseOnFailedCreation(Provider<PindownLifecycle> lifecycle) {
    this.lifecycle = lifecycle;
  }

  static void install(Binder binder) {
    var listener = new CloseOnFailedCreation(binder.getProvider(PindownLifecycle.class));
    binder.bindListener(Matchers.any(), listener);
    binder.requestInjection(listener);
    // Guice loads a private module's eager singletons after all those of the enclosing modules.
    var last = binder.newPrivateBinder().bind(CloseOnFailedCreation.class);
    last.toProvider(listener::afterSingletons).asEagerSingleton();
  }

  @Inject
  void afterStatics() {
    staticsInjected = true;
  }

  private CloseOnFailedCreation afterSingletons() {
    singletonsLoaded = true;
    if (failed) {
      lifecycle.get().close();
    }
    return this;
  }

  @Override
  public <T> void onProvision(ProvisionInvocation<T> provision) {
    try {
      var _ = provision.provision();
    } catch (RuntimeException | Error e) {
      onFailure(STACK.walk(frames -> frames.skip(1).toList()), e instanceof Error);
      throw e;
    }
  }

  private void onFailure(List<StackFrame> frames, boolean error) {
    List<StackFrame> guice = frames.stream().takeWhile(CloseOnFailedCreation::isPlumbing).toList();
    StackFrame caller = frames.get(guice.size());
    // A child injector inherits this listener, and its failure must not close its parent's devices.
    boolean ownChild = !singletonsLoaded && caller.getMethodName().equals("createChildInjector");
    if (caller.getDeclaringClass() != Guice.class && !ownChild) {
      return;
    }
    failed = true;
    // After a singleton's exception Guice goes on to the others. Closing now would fail those too,
    // and bury the first error under theirs. After any other failure it loads none.
    boolean member = guice.stream().anyMatch(frame -> is(MembersInjector.class, frame));
    if (error || member || !staticsInjected || singletonsLoaded) {
      lifecycle.get().close();
    }
  }

  /** Returns false for the application, Guice's entry points, and an enclosing provision. */
  private static boolean isPlumbing(StackFrame frame) {
    Class<?> type = frame.getDeclaringClass();
    return type.getPackageName().startsWith(Guice.class.getPackageName())
        ? type != Guice.class && !is(Injector.class, frame)
        : type != CloseOnFailedCreation.class && is(ProvisionListener.class, frame);
  }

  private static boolean is(Class<?> role, StackFrame frame) {
    Class<?> type = frame.getDeclaringClass();
    Class<?> outer = type.getEnclosingClass();
    return role.isAssignableFrom(type) || (outer != null && role.isAssignableFrom(outer));
  }
}
