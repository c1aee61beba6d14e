package io.pindown.guice;

import com.google.inject.Binder;
import com.google.inject.Guice;
import com.google.inject.Injector;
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
 * which also happens to a working injector, and to code that catches the exception. The stack tells
 * these apart: the failure is fatal if Guice itself asked for the instance while creating the
 * injector. On a stack that is not recognized, nothing is closed.
 */
final class CloseOnFailedCreation implements ProvisionListener {
  private static final StackWalker STACK =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
  private static final String CREATOR = "com.google.inject.internal.InternalInjectorCreator";

  private final Provider<PindownLifecycle> lifecycle;
  private volatile boolean failed;
  private volatile boolean singletonsLoaded;

  private CloseOnFailedCreation(Provider<PindownLifecycle> lifecycle) {
    this.lifecycle = lifecycle;
  }

  static void install(Binder binder) {
    var listener = new CloseOnFailedCreation(binder.getProvider(PindownLifecycle.class));
    binder.bindListener(Matchers.any(), listener);
    // Guice loads a private module's eager singletons after all those of the enclosing modules.
    binder
        .newPrivateBinder()
        .bind(CloseOnFailedCreation.class)
        .toProvider(listener::afterSingletons)
        .asEagerSingleton();
  }

  @Override
  public <T> void onProvision(ProvisionInvocation<T> provision) {
    try {
      var _ = provision.provision();
    } catch (RuntimeException | Error e) {
      onFailure(e);
      throw e;
    }
  }

  private void onFailure(Throwable failure) {
    List<StackFrame> callers =
        STACK.walk(frames -> frames.takeWhile(CloseOnFailedCreation::isGuiceAtWork).toList());
    List<String> creatorMethods =
        callers.stream()
            .filter(frame -> frame.getClassName().equals(CREATOR))
            .map(StackFrame::getMethodName)
            .toList();
    // A child injector inherits this listener, and its failure must not close its parent's devices.
    boolean ours =
        !singletonsLoaded
            || callers.stream().anyMatch(frame -> frame.getDeclaringClass() == Guice.class);
    if (creatorMethods.isEmpty() || !ours) {
      return;
    }
    failed = true;
    // After an exception Guice goes on to the other singletons. Closing now would fail those too,
    // and bury the first error under theirs.
    boolean goesOn = creatorMethods.contains("loadEagerSingletons") && !(failure instanceof Error);
    if (singletonsLoaded || !goesOn) {
      lifecycle.get().close();
    }
  }

  private CloseOnFailedCreation afterSingletons() {
    singletonsLoaded = true;
    if (failed) {
      lifecycle.get().close();
    }
    return this;
  }

  /** Returns false for the application's code, and for its calls of an injector or a provider. */
  private static boolean isGuiceAtWork(StackFrame frame) {
    return ProvisionListener.class.isAssignableFrom(frame.getDeclaringClass())
        || (frame.getClassName().startsWith("com.google.inject.") && !isInjector(frame));
  }

  private static boolean isInjector(StackFrame frame) {
    Class<?> type = frame.getDeclaringClass();
    Class<?> outer = type.getEnclosingClass();
    return Injector.class.isAssignableFrom(outer == null ? type : outer);
  }
}
