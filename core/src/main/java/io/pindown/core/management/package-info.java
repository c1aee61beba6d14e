/**
 * The MXBeans that {@code -Dpindown.jmx=true} or {@link io.pindown.core.PindownBuilder#jmx}
 * registers, each while its object is open. They are named {@code
 * io.pindown:type=TYPE,device=DEVICE,domain=DOMAIN,name=NAME}. Only Pindown implements them, and
 * methods may be added.
 */
package io.pindown.core.management;
