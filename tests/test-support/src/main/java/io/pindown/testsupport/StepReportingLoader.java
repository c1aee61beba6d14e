package io.pindown.testsupport;

import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LineNumber;
import java.lang.classfile.instruction.NewObjectInstruction;
import java.lang.classfile.instruction.NewPrimitiveArrayInstruction;
import java.lang.classfile.instruction.NewReferenceArrayInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.util.regex.Pattern;

/** Loads copies of Pindown's classes that call {@link ErrorInjector#step} before each step. */
final class StepReportingLoader extends ClassLoader {
  private static final ClassDesc INJECTOR = ClassDesc.of(ErrorInjector.class.getName());
  private static final MethodTypeDesc STEP =
      MethodTypeDesc.of(ConstantDescs.CD_void, ConstantDescs.CD_String);

  /** The calls that count as steps, each as {@code owner.method}. */
  private static final Pattern FALLIBLE =
      Pattern.compile(
          String.join(
              "|",
              "io/pindown/spi/(Driver\\w*|HostMemory)\\..*",
              "(?!java/util/Tree(Set|Map)\\.remove$)"
                  + "java/util/(concurrent/)?\\w*(Map|Set|List|Queue|Deque|Collection)\\w*\\."
                  + "(add|put|offer|push|compute|merge|remove$|iterator|forEach|stream|copyOf"
                  + "|toArray|newKeySet|subMap|\\w+Entry|values|entrySet|keySet).*",
              "java/util/(stream/.*|Arrays\\.copyOf.*|Optional\\w*\\.of.*)",
              "java/util/concurrent/atomic/LongAdder\\..*",
              "java/lang/(Long|Integer)\\.valueOf|java/lang/String\\.format.*",
              "java/lang/System\\$Logger\\.log|java/lang/Thread.*\\.start.*",
              "java/lang/ref/Cleaner\\..*",
              "java/lang/foreign/Arena\\.(of|allocate).*",
              "java/lang/foreign/MemorySegment\\.(as[A-Z]|of|reinterpret).*"));

  private final ClassFile classFiles =
      ClassFile.of(
          ClassFile.ClassHierarchyResolverOption.of(
              ClassHierarchyResolver.ofResourceParsing(getParent()).cached()));

  StepReportingLoader() {
    super(ErrorInjector.class.getClassLoader());
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (!name.startsWith("io.pindown.") || name.startsWith(ErrorInjector.class.getName())) {
      return super.loadClass(name, resolve);
    }
    synchronized (getClassLoadingLock(name)) {
      Class<?> loaded = findLoadedClass(name);
      return loaded != null ? loaded : findClass(name);
    }
  }

  @Override
  protected Class<?> findClass(String name) throws ClassNotFoundException {
    try (InputStream in = getParent().getResourceAsStream(name.replace('.', '/') + ".class")) {
      if (in == null) {
        throw new ClassNotFoundException(name);
      }
      byte[] bytes = in.readAllBytes();
      if (!name.contains(".generated.")) {
        bytes =
            classFiles.transformClass(
                classFiles.parse(bytes),
                ClassTransform.transformingMethodBodies(
                    method -> !method.methodName().equalsString(ConstantDescs.CLASS_INIT_NAME),
                    CodeTransform.ofStateful(() -> new StepReporter(name))));
      }
      return defineClass(name, bytes, 0, bytes.length);
    } catch (IOException e) {
      throw new ClassNotFoundException(name, e);
    }
  }

  private static boolean isStep(CodeElement element) {
    return switch (element) {
      case NewObjectInstruction _, NewPrimitiveArrayInstruction _, NewReferenceArrayInstruction _ ->
          true;
      // A lambda that captures nothing is made once. Switches and records link this way too.
      case InvokeDynamicInstruction call ->
          call.typeSymbol().parameterCount() > 0 && !call.typeSymbol().returnType().isPrimitive();
      case InvokeInstruction call ->
          FALLIBLE.matcher(call.owner().asInternalName() + "." + call.name()).matches();
      default -> false;
    };
  }

  private static final class StepReporter implements CodeTransform {
    private final String className;
    private int line;

    StepReporter(String className) {
      this.className = className;
    }

    @Override
    public void accept(CodeBuilder code, CodeElement element) {
      if (element instanceof LineNumber number) {
        line = number.line();
      } else if (isStep(element)) {
        code.loadConstant(className + ":" + line).invokestatic(INJECTOR, "step", STEP);
      }
      code.with(element);
    }
  }
}
