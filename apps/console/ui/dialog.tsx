import { X } from 'lucide-react';
import { useId, useLayoutEffect, useRef, type ReactNode } from 'react';
import { Failure } from './states';

interface DialogProps {
  title: string;
  onClose: () => void;
  shape?: 'wide' | 'drawer';
  footer?: ReactNode;
  onSubmit?: () => void;
  children: ReactNode;
}

/** A modal that is open while it is rendered. The browser traps the focus, and gives it back on closing. */
export function Dialog({ title, onClose, shape, footer, onSubmit, children }: DialogProps): ReactNode {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current!;
    dialog.showModal();
    if (onSubmit) dialog.querySelector('input')?.focus();
    return () => dialog.close();
  }, []);
  const Frame = onSubmit ? 'form' : 'div';
  return (
    <dialog
      ref={ref}
      className={shape}
      aria-labelledby={id}
      // React passes a nested dialog's events up to this one.
      onClose={(event) => event.target === ref.current && !ref.current.open && onClose()}
      onMouseDown={(event) => shape === 'drawer' && event.target === ref.current && onClose()}
    >
      <Frame
        className="dialog-frame"
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          onSubmit?.();
        }}
      >
        <div className="dialog-header line">
          <h2 id={id}>{title}</h2>
          <button type="button" className="quiet icon" aria-label="Close" onClick={onClose}>
            <X />
          </button>
        </div>
        <div className="dialog-body stack" tabIndex={0} role="group" aria-labelledby={id}>
          {children}
        </div>
        {footer && <div className="dialog-footer row">{footer}</div>}
      </Frame>
    </dialog>
  );
}

interface ConfirmProps extends Omit<DialogProps, 'footer' | 'onSubmit'> {
  verb: string;
  danger?: boolean;
  disabled?: boolean;
}

type Write = { isPending: boolean; error: Error | null };
/** Confirming starts the write, unless `onConfirm` takes over. */
type Action =
  { write: Write & { mutate: () => void }; onConfirm?: undefined } | { write?: Write; onConfirm: () => void };

export function Confirm({ verb, danger, disabled, write, onConfirm, ...dialog }: ConfirmProps & Action): ReactNode {
  const confirm = onConfirm === undefined ? write.mutate : onConfirm;
  const footer = (
    <>
      <Failure error={write?.error ?? null} />
      <button type="button" onClick={dialog.onClose}>
        Cancel
      </button>
      <button className={danger ? 'danger' : 'primary'} disabled={disabled} aria-disabled={write?.isPending}>
        {verb}
      </button>
    </>
  );
  return <Dialog {...dialog} footer={footer} onSubmit={() => write?.isPending || confirm()} />;
}
